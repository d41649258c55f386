import java.util.Arrays;

import tla2sany.semantic.OpDefNode;
import util.UniqueString;

/** An event's fields, its step On..., and the optional silent step Before... ahead of it. */
final class EventType {
    final int number;
    final OpDefNode before;
    final OpDefNode on;
    /** Whether its values are followed by the name of its object. */
    final boolean sliced;
    private final int[] order;
    private final Object[] names;

    EventType(int number, String name, String[] fields, boolean sliced, TraceSpec spec) {
        this.number = number;
        this.sliced = sliced;
        before = spec.definition("Before" + name, 1);
        on = spec.definition("On" + name, 1);
        if (on == null) {
            throw new IllegalArgumentException("the trace spec has no operator On" + name + "(e)");
        }
        UniqueString[] written = Arrays.stream(fields).map(UniqueString::uniqueStringOf).toArray(UniqueString[]::new);
        order = Fn.order(written);
        names = Arrays.stream(order).mapToObj(i -> written[i]).toArray();
    }

    int fields() {
        return order.length;
    }

    Fn record(Object[] values) {
        Object[] sorted = new Object[order.length];
        for (int i = 0; i < sorted.length; i++) {
            sorted[i] = values[order[i]];
        }
        return new Fn.Rec(names, sorted);
    }
}
