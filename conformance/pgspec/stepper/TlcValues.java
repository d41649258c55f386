import java.util.Arrays;

import tlc2.value.impl.BoolValue;
import tlc2.value.impl.Enumerable;
import tlc2.value.impl.FcnRcdValue;
import tlc2.value.impl.IntValue;
import tlc2.value.impl.ModelValue;
import tlc2.value.impl.RecordValue;
import tlc2.value.impl.SetEnumValue;
import tlc2.value.impl.StringValue;
import tlc2.value.impl.TupleValue;
import tlc2.value.impl.Value;
import util.UniqueString;

/** Converts between TLC's values and those of compiled steps. */
final class TlcValues {
    private TlcValues() {}

    /** One of TLC's own values is returned as it is. */
    static Value toTlc(Object value) {
        if (value instanceof Value) {
            return (Value) value;
        }
        if (value instanceof Integer) {
            return IntValue.gen((Integer) value);
        }
        if (value instanceof Boolean) {
            return (Boolean) value ? BoolValue.ValTrue : BoolValue.ValFalse;
        }
        if (value instanceof UniqueString) {
            return new StringValue((UniqueString) value);
        }
        if (value instanceof Tree) {
            return new SetEnumValue(allToTlc(((Tree) value).keys()), false).normalize();
        }
        Fn function = (Fn) value;
        Value[] values = allToTlc(function.values());
        if (function instanceof Fn.Seq || values.length == 0) {
            return new TupleValue(values);
        }
        Object[] keys = new Object[values.length];
        Arrays.setAll(keys, function::keyAt);
        return function instanceof Fn.Rec
                ? new RecordValue(Arrays.copyOf(keys, keys.length, UniqueString[].class), values, false).normalize()
                : new FcnRcdValue(allToTlc(keys), values, false).normalize();
    }

    private static Value[] allToTlc(Object[] values) {
        Value[] converted = new Value[values.length];
        Arrays.setAll(converted, i -> toTlc(values[i]));
        return converted;
    }

    static Object fromTlc(Value value) {
        if (value instanceof IntValue) {
            return ((IntValue) value).val;
        }
        if (value instanceof BoolValue) {
            return ((BoolValue) value).val;
        }
        if (value instanceof StringValue) {
            return ((StringValue) value).val;
        }
        if (value instanceof ModelValue) {
            return value;
        }
        if (value instanceof Enumerable) {
            return Tree.of(allFromTlc(((SetEnumValue) value.toSetEnum()).elems.toArray()));
        }
        FcnRcdValue function = (FcnRcdValue) value.toFcnRcd();
        if (function == null) {
            throw new Undecided("the value " + value + " cannot be enumerated");
        }
        Object[] keys = allFromTlc(function.getDomainAsValues());
        Object[] values = allFromTlc(function.values);
        Tree entries = Tree.EMPTY;
        for (int i = 0; i < keys.length; i++) {
            entries = entries.union(Tree.single(keys[i], values[i]));
        }
        return Fn.of(entries.keys(), new Fn.Table(entries).values());
    }

    private static Object[] allFromTlc(Value[] values) {
        return Arrays.stream(values).map(TlcValues::fromTlc).toArray();
    }
}
