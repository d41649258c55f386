import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import tla2sany.semantic.ExprOrOpArgNode;
import tla2sany.semantic.LevelConstants;
import tla2sany.semantic.OpApplNode;
import tla2sany.semantic.SemanticNode;
import tlc2.tool.Action;
import tlc2.tool.StateVec;
import tlc2.tool.TLCState;
import tlc2.tool.impl.FastTool;

/**
 * Checks properties of the form []<>P under weak fairness, on a graph that is already explored. That
 * spares a run of TLC for each guard and model. P fails if a behaviour can stay for ever among states
 * where it is false: in a strongly connected set of them, in which each fair action is taken or is
 * somewhere disabled.
 */
final class Hangs {
    private final FastTool tool;
    /** Each P, or null for a property of another form. */
    private final List<Action> goals = new ArrayList<>();
    /** Each WF_v(A), or null for another kind of fairness. */
    private final List<Action> fairness = new ArrayList<>();
    private final Map<Node, long[][]> fairSteps = new WeakHashMap<>();

    Hangs(FastTool tool) {
        this.tool = tool;
        for (Action property : tool.getImpliedTemporals()) {
            SemanticNode goal = operand(operand(property.pred, "[]", 0), "<>", 0);
            boolean plain = goal != null && ((ExprOrOpArgNode) goal).getLevel() <= LevelConstants.VariableLevel;
            goals.add(plain ? new Action(goal, property.con) : null);
        }
        for (Action condition : tool.getTemporals()) {
            fairness.add(operand(condition.pred, "$WF", 1) == null ? null : condition);
        }
    }

    /** Whether the model has a property or a kind of fairness that only TLC can judge. */
    boolean needsTlc() {
        return goals.contains(null) || !goals.isEmpty() && fairness.contains(null);
    }

    /** The name of a property that fails in some behaviour through one of the `origins`, or "". */
    String broken(Collection<Node> origins, LongFunction<Node> graph) {
        for (int i = 0; i < goals.size() && !needsTlc(); i++) {
            Search search = new Search(goals.get(i), graph);
            if (origins.stream().anyMatch(search::hangsFrom)) {
                return tool.getImpliedTemporalNames()[i];
            }
        }
        return "";
    }

    /** Tarjan's search for strongly connected sets, among the states that miss the goal. */
    private final class Search {
        private static final int DONE = Integer.MAX_VALUE;
        private final Action goal;
        private final LongFunction<Node> graph;
        private final List<Node> open = new ArrayList<>();
        /** The lowest place in `open` that each state is known to lead to. */
        private final Map<Node, Integer> lowest = new HashMap<>();

        Search(Action goal, LongFunction<Node> graph) {
            this.goal = goal;
            this.graph = graph;
        }

        boolean hangsFrom(Node node) {
            if (lowest.putIfAbsent(node, DONE) != null || tool.isValid(goal, node.state)) {
                return false;
            }
            int place = open.size();
            open.add(node);
            lowest.put(node, place);
            for (long step : node.steps) {
                Node next = graph.apply(step);
                if (hangsFrom(next)) {
                    return true;
                }
                lowest.merge(node, lowest.get(next), Math::min);
            }
            if (lowest.get(node) < place) {
                return false;
            }
            List<Node> connected = open.subList(place, open.size());
            boolean fair = isFair(connected);
            connected.forEach(member -> lowest.put(member, DONE));
            connected.clear();
            return fair;
        }
    }

    private boolean isFair(List<Node> connected) {
        Set<Long> inside = connected.stream().map(node -> node.print).collect(Collectors.toSet());
        return IntStream.range(0, fairness.size()).allMatch(which -> connected.stream()
                .map(node -> fairSteps(node, which))
                .anyMatch(steps -> steps.length == 0 || Arrays.stream(steps).anyMatch(inside::contains)));
    }

    /** For WF_v(A), where the steps of A that change v lead. */
    private long[] fairSteps(Node node, int which) {
        long[][] steps = fairSteps.computeIfAbsent(node, unused -> new long[fairness.size()][]);
        if (steps[which] == null) {
            Action condition = fairness.get(which);
            Action action = new Action(operand(condition.pred, "$WF", 1), condition.con);
            StateVec found = tool.getNextStates(action, node.state);
            Object before = subscript(condition, node.state);
            steps[which] = IntStream.range(0, found.size()).mapToObj(found::elementAt)
                    .filter(next -> !subscript(condition, next).equals(before))
                    .mapToLong(TLCState::fingerPrint).toArray();
        }
        return steps[which];
    }

    private Object subscript(Action condition, TLCState state) {
        return tool.eval(operand(condition.pred, "$WF", 0), condition.con, state);
    }

    /** Null unless the node applies that operator. */
    private static SemanticNode operand(SemanticNode node, String operator, int position) {
        return Guards.operator(node).equals(operator) ? ((OpApplNode) node).getArgs()[position] : null;
    }
}
