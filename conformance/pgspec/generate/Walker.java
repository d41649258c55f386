import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;

import tla2sany.semantic.OpDeclNode;
import tla2sany.semantic.SemanticNode;
import tlc2.tool.Action;
import tlc2.tool.StateVec;
import tlc2.tool.TLCState;
import tlc2.tool.impl.FastTool;
import tlc2.util.Context;
import tlc2.util.FP64;
import util.UniqueString;

/**
 * Takes seeded random walks through a spec on TLC's evaluator. Unlike TLC's own simulator it
 * weighs actions, so that a crash that is always enabled does not end every walk early.
 *
 * <p>It writes lines of three kinds: "= text" gives the next number to a value as TLC prints it,
 * "walk" begins a walk, and "> Action variable number ..." is a step, with the variables that it
 * changes.
 */
public final class Walker {
    private final FastTool tool;
    private final UniqueString[] variables;
    private final Random random;
    private final PrintWriter out;
    private final Map<String, Double> weights = new HashMap<>();
    /** An action with a parameter, such as a process, is several of TLC's. */
    private final Map<String, List<Action>> actions = new LinkedHashMap<>();
    private final Map<String, Integer> numbers = new HashMap<>();

    private Walker(String module, long seed, PrintWriter out) {
        FP64.Init(0);
        tool = new FastTool(module, module);
        variables = Arrays.stream(tool.getSpecProcessor().getRootModule().getVariableDecls())
                .map(OpDeclNode::getName).toArray(UniqueString[]::new);
        random = new Random(seed);
        this.out = out;
        for (Action action : tool.getActions()) {
            actions.computeIfAbsent(action.getName().toString(), name -> new ArrayList<>()).add(action);
        }
    }

    /** The initial states, grouped by the value of PgspecKind. */
    private List<List<TLCState>> starts() {
        SemanticNode kind = tool.getSpecProcessor().getRootModule().getOpDef("PgspecKind").getBody();
        Map<String, List<TLCState>> groups = new TreeMap<>();
        StateVec found = tool.getInitStates();
        for (int i = 0; i < found.size(); i++) {
            TLCState state = found.elementAt(i);
            if (tool.isInModel(state)) {
                String key = tool.eval(kind, Context.Empty, state).toString();
                groups.computeIfAbsent(key, k -> new ArrayList<>()).add(state);
            }
        }
        if (groups.isEmpty()) {
            throw new IllegalStateException("no initial state meets the constraint");
        }
        return new ArrayList<>(groups.values());
    }

    private void walk(TLCState start, int depth) {
        out.println("walk");
        String[] shown = new String[variables.length];
        start.fingerPrint();
        print("Init", start, null, shown);
        for (TLCState state = start; state != null && depth-- > 0;) {
            state = step(state, shown);
        }
    }

    /** Picks one of the enabled actions by weight, and then any of its successors. */
    private TLCState step(TLCState state, String[] shown) {
        // Of clocks that run out at exponential times, each is first in proportion to its rate.
        TreeMap<Double, String> order = new TreeMap<>();
        for (String name : actions.keySet()) {
            double weight = weights.getOrDefault(name, 1.0);
            if (weight > 0) {
                order.put(-Math.log(1 - random.nextDouble()) / weight, name);
            }
        }
        long here = state.fingerPrint();
        for (String name : order.values()) {
            Map<Long, TLCState> successors = new LinkedHashMap<>();
            for (Action action : actions.get(name)) {
                StateVec found = tool.getNextStates(action, state);
                for (int i = 0; i < found.size(); i++) {
                    TLCState next = found.elementAt(i);
                    if (!next.allAssigned()) {
                        throw new IllegalStateException(name + " leaves a variable undetermined");
                    }
                    if (tool.isInModel(next) && tool.isInActions(state, next)) {
                        successors.put(next.fingerPrint(), next);
                    }
                }
            }
            successors.remove(here);
            if (!successors.isEmpty()) {
                TLCState next = pick(new ArrayList<>(successors.values()));
                print(name, next, state, shown);
                return next;
            }
        }
        return null;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private void print(String action, TLCState state, TLCState previous, String[] shown) {
        StringBuilder line = new StringBuilder("> ").append(action);
        for (int v = 0; v < variables.length; v++) {
            if (previous != null && state.lookup(variables[v]) == previous.lookup(variables[v])) {
                continue;
            }
            String text = state.lookup(variables[v]).toString().replace('\n', ' ');
            if (!text.equals(shown[v])) {
                shown[v] = text;
                if (numbers.putIfAbsent(text, numbers.size()) == null) {
                    out.println("= " + text);
                }
                line.append(' ').append(variables[v]).append(' ').append(numbers.get(text));
            }
        }
        out.println(line);
    }

    /** Arguments: the root module, the file to write, seed, walks, depth, and Action=weight... */
    public static void main(String[] arguments) throws IOException {
        try (PrintWriter out = new PrintWriter(arguments[1], StandardCharsets.UTF_8)) {
            Walker walker = new Walker(arguments[0], Long.parseLong(arguments[2]), out);
            for (String weight : Arrays.copyOfRange(arguments, 5, arguments.length)) {
                String[] parts = weight.split("=");
                if (!walker.actions.containsKey(parts[0])) {
                    System.err.println("there is no action " + parts[0] + " to weigh, only "
                            + String.join(", ", new TreeSet<>(walker.actions.keySet())));
                    System.exit(1);
                }
                walker.weights.put(parts[0], Double.parseDouble(parts[1]));
            }
            List<List<TLCState>> starts = walker.starts();
            for (int count = Integer.parseInt(arguments[3]); count > 0; count--) {
                walker.walk(walker.pick(walker.pick(starts)), Integer.parseInt(arguments[4]));
            }
            if (out.checkError()) {
                throw new IOException("cannot write " + arguments[1]);
            }
        }
        System.exit(0);
    }
}
