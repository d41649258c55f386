import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;

import tla2sany.semantic.ExprOrOpArgNode;
import tla2sany.semantic.LetInNode;
import tla2sany.semantic.LevelConstants;
import tla2sany.semantic.OpApplNode;
import tla2sany.semantic.OpArgNode;
import tla2sany.semantic.OpDefNode;
import tla2sany.semantic.SemanticNode;
import tla2sany.semantic.SubstInNode;
import tla2sany.semantic.SymbolNode;
import tla2sany.st.Location;
import tlc2.tool.Action;
import tlc2.tool.impl.FastTool;
import tlc2.util.Context;

/**
 * Finds the guards of a spec in SANY's parse tree. A guard is a conjunct of an action that has no
 * primed variable, at a place where making it true can only add steps. A test of pc is not one: it
 * says where in the code a process is.
 */
final class Guards {
    static final class Guard {
        /** "Operator: formula", which outlasts changes to other lines. */
        final String name;
        final OpApplNode formula;
        /** Those of TLC's actions that have it. */
        final List<Action> actions = new ArrayList<>();
        private final ExprOrOpArgNode[] conjuncts;
        private final int position;

        private Guard(String name, ExprOrOpArgNode[] conjuncts, int position) {
            this.name = name;
            this.conjuncts = conjuncts;
            this.position = position;
            formula = (OpApplNode) conjuncts[position];
        }

        /** Puts another formula in its place in the tree, which is what TLC evaluates. */
        void becomes(ExprOrOpArgNode other) {
            conjuncts[position] = other;
        }
    }

    private static final Set<String> CONJUNCTIONS = Set.of("$ConjList", "\\land");
    private static final Set<String> MONOTONIC = Set.of("$ConjList", "\\land", "$DisjList", "\\lor",
            "$BoundedExists", "$BoundedForall", "$Case");
    /** In these the first operand is a condition. A pair is an arm of a CASE. */
    private static final Set<String> CONDITIONAL = Set.of("$IfThenElse", "=>", "$Pair");

    private final FastTool tool;
    /** The predicates that something other than a guard uses. They are dropped whole or not at all. */
    private final Set<OpDefNode> closed = identitySet();
    private final Map<SemanticNode, Guard> found = new LinkedHashMap<>();
    private final Map<String, Integer> namesakes = new HashMap<>();
    private final Map<String, List<String>> sources = new HashMap<>();

    private Guards(FastTool tool) {
        this.tool = tool;
    }

    static Collection<Guard> of(FastTool tool) {
        Guards guards = new Guards(tool);
        Set<OpDefNode> opened = identitySet();
        for (Action action : tool.getActions()) {
            guards.close(action.pred, true, opened);
        }
        for (Action[] properties : List.of(tool.getInvariants(), tool.getImpliedInits(),
                tool.getImpliedActions(), tool.getImpliedTemporals())) {
            for (Action property : properties) {
                guards.close(property.pred, false, opened);
            }
        }
        for (Action action : tool.getActions()) {
            guards.collect(action.pred, action.getName().toString(), action, identitySet());
        }
        return guards.found.values();
    }

    private void close(SemanticNode node, boolean monotonic, Set<OpDefNode> opened) {
        OpDefNode called = definition(node);
        if (called != null && (monotonic ? opened : closed).add(called)) {
            close(called.getBody(), monotonic, opened);
        }
        eachPart(node, (part, keeps) -> close(part, monotonic && keeps, opened));
    }

    private void collect(SemanticNode node, String owner, Action action, Set<OpDefNode> seen) {
        OpDefNode called = definition(node);
        if (called != null && !isClosed(called) && seen.add(called)) {
            collect(called.getBody(), called.getName().toString(), action, seen);
        }
        if (CONJUNCTIONS.contains(operator(node))) {
            ExprOrOpArgNode[] conjuncts = ((OpApplNode) node).getArgs();
            for (int i = 0; i < conjuncts.length; i++) {
                if (isGuard(conjuncts[i])) {
                    if (!found.containsKey(conjuncts[i])) {
                        found.put(conjuncts[i], new Guard(name(owner, conjuncts[i]), conjuncts, i));
                    }
                    found.get(conjuncts[i]).actions.add(action);
                }
            }
        }
        eachPart(node, (part, keeps) -> {
            if (keeps) {
                collect(part, owner, action, seen);
            }
        });
    }

    private boolean isGuard(ExprOrOpArgNode conjunct) {
        if (!(conjunct instanceof OpApplNode) || conjunct.getLevel() > LevelConstants.VariableLevel
                || CONJUNCTIONS.contains(operator(conjunct)) || operator(conjunct).equals("TRUE")) {
            return false;
        }
        OpDefNode called = definition(conjunct);
        return called != null && isClosed(called) || !readsPc(conjunct, identitySet());
    }

    private boolean isClosed(OpDefNode definition) {
        return definition.getLevel() <= LevelConstants.VariableLevel && closed.contains(definition);
    }

    private boolean readsPc(SemanticNode node, Set<OpDefNode> seen) {
        OpDefNode called = definition(node);
        List<SemanticNode> parts = new ArrayList<>();
        if (called != null && seen.add(called)) {
            parts.add(called.getBody());
        }
        eachPart(node, (part, keeps) -> parts.add(part));
        return operator(node).equals("pc") || parts.stream().anyMatch(part -> readsPc(part, seen));
    }

    /** Each part, and whether the node can only get truer if that part does. */
    private static void eachPart(SemanticNode node, BiConsumer<SemanticNode, Boolean> visit) {
        if (node instanceof LetInNode) {
            visit.accept(((LetInNode) node).getBody(), true);
        } else if (node instanceof OpApplNode) {
            for (SemanticNode bound : ((OpApplNode) node).getBdedQuantBounds()) {
                visit.accept(bound, false);
            }
            ExprOrOpArgNode[] operands = ((OpApplNode) node).getArgs();
            for (int i = 0; i < operands.length; i++) {
                if (operands[i] != null) {
                    visit.accept(operands[i],
                            MONOTONIC.contains(operator(node)) || i > 0 && CONDITIONAL.contains(operator(node)));
                }
            }
        } else if (node.getChildren() != null) {
            for (SemanticNode child : node.getChildren()) {
                visit.accept(child, node instanceof SubstInNode && child == ((SubstInNode) node).getBody());
            }
        }
    }

    static String operator(SemanticNode node) {
        return node instanceof OpApplNode ? ((OpApplNode) node).getOperator().getName().toString() : "";
    }

    /** The definition that the config leaves in force for what a node applies, or null. */
    private OpDefNode definition(SemanticNode node) {
        SymbolNode symbol = node instanceof OpApplNode ? ((OpApplNode) node).getOperator()
                : node instanceof OpArgNode ? ((OpArgNode) node).getOp() : null;
        Object meaning = symbol == null ? null : tool.lookup(symbol, Context.Empty, false);
        return meaning instanceof OpDefNode && ((OpDefNode) meaning).getBody() != null ? (OpDefNode) meaning : null;
    }

    private String name(String owner, SemanticNode formula) {
        Location at = formula.getLocation();
        List<String> lines = new ArrayList<>(
                sources.computeIfAbsent(at.source(), Guards::read).subList(at.beginLine() - 1, at.endLine()));
        lines.set(lines.size() - 1, lines.get(lines.size() - 1).substring(0, at.endColumn()));
        lines.set(0, lines.get(0).substring(at.beginColumn() - 1));
        String name = owner + ": " + String.join(" ", lines).replaceAll("\\s+", " ");
        int count = namesakes.merge(name, 1, Integer::sum);
        return count == 1 ? name : name + " (" + count + ")";
    }

    private static List<String> read(String module) {
        try {
            return Files.readAllLines(Path.of(module + ".tla"));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static <T> Set<T> identitySet() {
        return Collections.newSetFromMap(new IdentityHashMap<>());
    }
}
