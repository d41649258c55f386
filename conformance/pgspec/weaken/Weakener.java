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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
 * <p>It checks invariants, action properties and deadlock, and looks for hangs. It writes lines of
 * fields with tabs between them: first "model" and the number of states, and then for each guard
 * "guard", its name, module, first line and column, last line and column, the outcome, the number of
 * new states, the property or the error that it ended with, and whether TLC is to judge liveness.
 * A guard whose loss leads to a hang is "harmless" until TLC agrees.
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

    private final FastTool tool;
    private final Hangs hangs;
    /** The model as it is written. */
    private final Map<Long, Node> reachable = new LinkedHashMap<>();
    private final List<Node> known = new ArrayList<>();
    /** The states that are new, or have a new step. */
    private final Map<Long, Node> changed = new LinkedHashMap<>();
    private final Queue<TLCState> due = new ArrayDeque<>();
    private final Set<Long> fresh = new HashSet<>();
    private int limit = Integer.MAX_VALUE;

    private Weakener(String module) {
        FP64.Init(0);
        tool = new FastTool(module, module);
        hangs = new Hangs(tool);
    }

    private void exploreAsWritten() throws Found {
        StateVec initial = tool.getInitStates();
        for (int i = 0; i < initial.size(); i++) {
            reach(initial.elementAt(i), initial.elementAt(i).fingerPrint());
        }
        expandAll();
        reachable.putAll(changed);
        known.addAll(changed.values());
        String hang = hangs.broken(known, reachable::get);
        if (!hang.isEmpty()) {
            throw new Found("refuted", hang);
        }
        // Neighbours are alike, so a violation is found sooner in no order.
        Collections.shuffle(known, new Random(0));
    }

    /** Follows the steps of these actions that the model lacks. */
    private void exploreAdded(List<Action> actions) throws Found {
        for (Node origin : known) {
            for (Action action : actions) {
                StateVec found = tool.getNextStates(action, origin.state);
                for (int i = 0; i < found.size(); i++) {
                    long print = fingerprint(action, found.elementAt(i));
                    if (!origin.leadsTo(print)) {
                        changed.put(origin.print, node(origin.print).withStep(print));
                        step(origin.state, found.elementAt(i), print);
                    }
                }
            }
            expandAll();
        }
    }

    private Node node(long print) {
        return changed.getOrDefault(print, reachable.get(print));
    }

    private void expandAll() throws Found {
        for (TLCState state; (state = due.poll()) != null;) {
            Node node = expand(state);
            changed.put(node.print, node);
        }
    }

    private Node expand(TLCState state) throws Found {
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
        return new Node(state, prints[0], prints);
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
        if (reachable.containsKey(print) || fresh.contains(print)) {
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
        fresh.clear();
        changed.clear();
        due.clear();
        guard.becomes(tool.getSpecProcessor().getRootModule().getOpDef("PgspecTrue").getBody());
        Found found = search(guard);
        if (found == null) {
            found = new Found(changed.isEmpty() ? "redundant" : "harmless", hangs.broken(changed.values(), this::node));
        }
        guard.becomes(guard.formula);
        return found;
    }

    /** What cut the search short, or null. */
    private Found search(Guards.Guard guard) {
        try {
            exploreAdded(guard.actions);
            return null;
        } catch (Found found) {
            return found;
        } catch (RuntimeException error) {
            String said = error.getMessage() == null ? error.toString() : error.getMessage();
            return new Found("undefined", said.replaceAll("\\s+", " "));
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
                    found.getMessage(), weakener.hangs.needsTlc() || !found.getMessage().isEmpty());
        }
        System.exit(0);
    }
}
