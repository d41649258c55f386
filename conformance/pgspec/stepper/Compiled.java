import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

import tla2sany.semantic.OpDefNode;
import tlc2.value.impl.ModelValue;
import tlc2.value.impl.Value;

/**
 * Takes steps with closures compiled from the spec. It can only accept: when it finds no next
 * state, or cannot evaluate something, TLC's evaluator takes that step and has the last word.
 */
final class Compiled implements Engine {
    private final TraceSpec spec;
    private final Interpreter interpreter;
    private final Invariant[] invariants;
    private final Invariant[] advice;
    /** By event type, and compiled when first needed. */
    private final Step[] before;
    private final Step[] on;
    private final Map<String, Long> handedOver = new LinkedHashMap<>();
    private boolean silent;

    Compiled(TraceSpec spec, Interpreter interpreter, int eventTypes) {
        this.spec = spec;
        this.interpreter = interpreter;
        invariants = predicates(spec.invariants);
        advice = predicates(spec.advice);
        before = new Step[eventTypes];
        on = new Step[eventTypes];
    }

    /** A set of variables must fit in a long. Model values with a type, such as `P_one`, have rules of their own. */
    static boolean canRun(TraceSpec spec) {
        return spec.variables.length <= Long.SIZE && Arrays.stream(ModelValue.mvs).allMatch(value -> value.type == 0);
    }

    private Invariant[] predicates(List<TraceSpec.Predicate> all) {
        return all.stream().map(each -> new Invariant(new Translator(spec, each.definition),
                Arrays.stream(each.reads).mapToLong(variable -> 1L << variable).sum())).toArray(Invariant[]::new);
    }

    private Step compile(OpDefNode action) {
        return action == null ? null : new Step(new Translator(spec, action), spec.variables.length);
    }

    @Override
    public List<Object[]> initialStates() {
        return converted(interpreter.initialStates(), Compiled::ours);
    }

    @Override
    public List<Object[]> step(EventType type, Fn event, List<Object[]> states) {
        String why = "compiled code found no next state";
        try {
            List<Object[]> next = compiledStep(type, event, states);
            if (!next.isEmpty()) {
                return next;
            }
        } catch (RuntimeException | StackOverflowError undecided) {
            why = reason(undecided);
        }
        List<Object[]> next = interpreter.step(type, event, converted(states, TlcValues::toTlc));
        silent = interpreter.tookSilentStep();
        if (!next.isEmpty()) {
            handOver(type.on.getName() + ": " + why);
        }
        return converted(next, Compiled::ours);
    }

    private List<Object[]> compiledStep(EventType type, Fn event, List<Object[]> states) {
        if (on[type.number] == null) {
            before[type.number] = compile(type.before);
            on[type.number] = compile(type.on);
        }
        List<Object[]> result = new ArrayList<>(1);
        silent = false;
        for (Object[] origin : states) {
            List<Object[]> ready = type.before == null ? null : before[type.number].successors(origin, event);
            if (ready == null || ready.isEmpty()) {
                addSound(on[type.number].successors(origin, event), origin, result);
            } else {
                silent = true;
                ready.forEach(state -> addSound(on[type.number].successors(state, event), origin, result));
            }
        }
        if (result.size() > 1) {
            Set<List<Object>> seen = new HashSet<>();
            result.removeIf(state -> !seen.add(Arrays.asList(state)));
        }
        return result;
    }

    /** Every invariant holds in `origin`. */
    private void addSound(List<Object[]> found, Object[] origin, List<Object[]> result) {
        for (Object[] state : found) {
            long changed = 0;
            for (int i = 0; i < state.length; i++) {
                changed |= state[i] == origin[i] ? 0 : 1L << i;
            }
            boolean sound = true;
            for (int i = 0; sound && i < invariants.length; i++) {
                sound = invariants[i].stillHolds(origin, state, changed);
            }
            if (sound) {
                result.add(state);
            }
        }
    }

    @Override
    public boolean tookSilentStep() {
        return silent;
    }

    @Override
    public Object key(List<Object[]> states) {
        return states.size() == 1 ? Arrays.asList(states.get(0)) : null;
    }

    @Override
    public boolean heeds(int number, Object[] state) {
        try {
            return advice[number].holds(state);
        } catch (RuntimeException | StackOverflowError undecided) {
            handOver(spec.advice.get(number).name + ": " + reason(undecided));
            return interpreter.heeds(number, state);
        }
    }

    private static String reason(Throwable undecided) {
        return undecided instanceof Undecided ? undecided.getMessage() : undecided.getClass().getSimpleName();
    }

    private void handOver(String why) {
        handedOver.merge(why, 1L, Long::sum);
    }

    @Override
    public Map<String, Long> takeHandedOver() {
        Map<String, Long> taken = new LinkedHashMap<>(handedOver);
        handedOver.clear();
        return taken;
    }

    /** A value whose parts we refuse to compare stays TLC's, and any step that looks into it is left to TLC. */
    private static Object ours(Object value) {
        try {
            return TlcValues.fromTlc((Value) value);
        } catch (ClassCastException incomparable) {
            return value;
        }
    }

    private static List<Object[]> converted(List<Object[]> states, UnaryOperator<Object> convert) {
        return states.stream().map(state -> Arrays.stream(state).map(convert).toArray()).collect(Collectors.toList());
    }
}
