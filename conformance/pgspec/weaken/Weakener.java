import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;

import tla2sany.st.Location;
import tlc2.tool.Action;
import tlc2.tool.StateVec;
import tlc2.tool.TLCState;
import tlc2.tool.impl.FastTool;
import tlc2.util.FP64;
import util.ToolIO;

/**
 * Explores one model on TLC's evaluator, and then again without each guard. Dropping a guard only
 * adds steps, so it is enough to look for those from each known state, and to follow where they lead.
 *
 * <p>It checks invariants, action properties and deadlock, but not liveness. It writes lines of
 * fields with tabs between them: first "model" and the number of states, and then for each guard
 * "guard", its name, module, first line and column, last line and column, the outcome, the number of
 * new states, the property or the error that it ended with, and whether there is liveness to check.
 */
public final class Weakener {
    /** Ends the search. */
    private static final class Found extends Exception {
        private static final long serialVersionUID = 1;
        final String outcome;

        Found(String outcome, String detail) {
            super(detail);
            this.outcome = outcome;
        }
    }

    /** A state of the model as it is written, with the fingerprints of itself and its successors. */
    private static final class Known {
        final TLCState state;
        final long[] steps;

        Known(TLCState state, long[] steps) {
            this.state = state;
            this.steps = steps;
            Arrays.sort(steps);
        }
    }

    private final FastTool tool;
    private final List<Known> known = new ArrayList<>();
    private final Queue<TLCState> due = new ArrayDeque<>();
    private Set<Long> reachable = Set.of();
    private Set<Long> fresh = new HashSet<>();
    private int limit = Integer.MAX_VALUE;

    private Weakener(String module) {
        FP64.Init(0);
        tool = new FastTool(module, module);
    }

    private void exploreAsWritten() throws Found {
        StateVec initial = tool.getInitStates();
        for (int i = 0; i < initial.size(); i++) {
            reach(initial.elementAt(i), initial.elementAt(i).fingerPrint());
        }
        for (TLCState state; (state = due.poll()) != null;) {
            known.add(new Known(state, expand(state)));
        }
        reachable = fresh;
        // Neighbours are alike, so a violation is found sooner in no order.
        Collections.shuffle(known, new Random(0));
    }

    /** Whether these actions now have a step that the model lacks. */
    private boolean exploreAdded(List<Action> actions) throws Found {
        boolean added = false;
        for (Known origin : known) {
            for (Action action : actions) {
                StateVec found = tool.getNextStates(action, origin.state);
                for (int i = 0; i < found.size(); i++) {
                    long print = fingerprint(action, found.elementAt(i));
                    if (Arrays.binarySearch(origin.steps, print) < 0) {
                        added = true;
                        step(origin.state, found.elementAt(i), print);
                    }
                }
            }
            for (TLCState state; (state = due.poll()) != null;) {
                expand(state);
            }
        }
        return added;
    }

    private long[] expand(TLCState state) throws Found {
        long[] prints = {state.fingerPrint()};
        for (Action action : tool.getActions()) {
            StateVec found = tool.getNextStates(action, state);
            for (int i = 0; i < found.size(); i++) {
                prints = Arrays.copyOf(prints, prints.length + 1);
                prints[prints.length - 1] = fingerprint(action, found.elementAt(i));
                step(state, found.elementAt(i), prints[prints.length - 1]);
            }
        }
        if (prints.length == 1) {
            throw new Found("refuted", "Deadlock");
        }
        return prints;
    }

    private static long fingerprint(Action action, TLCState state) {
        if (!state.allAssigned()) {
            throw new IllegalStateException(action.getName() + " leaves a variable undetermined");
        }
        return state.fingerPrint();
    }

    private void step(TLCState from, TLCState to, long print) throws Found {
        reach(to, print);
        Action[] properties = tool.getImpliedActions();
        for (int i = 0; i < properties.length; i++) {
            if (!tool.isValid(properties[i], from, to)) {
                throw new Found("refuted", tool.getImpliedActNames()[i]);
            }
        }
    }

    private void reach(TLCState state, long print) throws Found {
        if (reachable.contains(print) || fresh.contains(print)) {
            return;
        }
        if (fresh.size() == limit) {
            throw new Found("too-large", "");
        }
        fresh.add(print);
        Action[] invariants = tool.getInvariants();
        for (int i = 0; i < invariants.length; i++) {
            if (!tool.isValid(invariants[i], state)) {
                throw new Found("refuted", tool.getInvNames()[i]);
            }
        }
        due.add(state);
    }

    private Found without(Guards.Guard guard) {
        fresh = new HashSet<>();
        due.clear();
        guard.becomes(tool.getSpecProcessor().getRootModule().getOpDef("PgspecTrue").getBody());
        try {
            return new Found(exploreAdded(guard.actions) ? "harmless" : "redundant", "");
        } catch (Found found) {
            return found;
        } catch (RuntimeException error) {
            String said = error.getMessage() == null ? error.toString() : error.getMessage();
            return new Found("undefined", said.replaceAll("\\s+", " "));
        } finally {
            guard.becomes(guard.formula);
        }
    }

    /** Arguments: the root module, the most new states, a shard's number and count, and a file of names to skip. */
    public static void main(String[] arguments) throws IOException {
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        ToolIO.out = System.err;

        Weakener weakener = new Weakener(arguments[0]);
        Set<String> skipped = Set.copyOf(Files.readAllLines(Path.of(arguments[4])));
        List<Guards.Guard> guards = new ArrayList<>(Guards.of(weakener.tool));
        guards.removeIf(guard -> skipped.contains(guard.name) || Integer.parseInt(arguments[2])
                != Math.floorMod(guard.name.hashCode(), Integer.parseInt(arguments[3])) + 1);
        if (guards.isEmpty()) {
            System.exit(0);
        }
        try {
            weakener.exploreAsWritten();
        } catch (Found found) {
            System.err.println("with every guard in place, the model breaks " + found.getMessage());
            System.exit(1);
        }
        out.println("model\t" + weakener.known.size());
        weakener.limit = Integer.parseInt(arguments[1]);
        for (Guards.Guard guard : guards) {
            Found found = weakener.without(guard);
            Location at = guard.formula.getLocation();
            out.printf("guard\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s%n", guard.name, at.source(), at.beginLine(),
                    at.beginColumn(), at.endLine(), at.endColumn(), found.outcome, weakener.fresh.size(),
                    found.getMessage(), weakener.tool.getImpliedTemporals().length > 0);
        }
        System.exit(0);
    }
}
