import java.util.Arrays;
import java.util.Comparator;

/** Builds the terms of one formula, and allots the slots of its frames. */
final class Terms {
    static final Term TRUE = Term.constant(true);

    int slots;

    Binder binder() {
        return new Binder(slots++);
    }

    static Term bound(Binder variable) {
        return new Term(Term.Op.BOUND, variable);
    }

    static Term not(Term term) {
        return Term.of(Term.Op.NOT, term);
    }

    /** For a term that may be used many times. */
    Term shared(Term term) {
        if (term.primed || term.args.length == 0 || term.op == Term.Op.SHARED) {
            return term;
        }
        int slot = slots++;
        term.free.stream().max(Comparator.comparingInt(each -> each.slot))
                .ifPresent(innermost -> innermost.addDependent(slot));
        return new Term(Term.Op.SHARED, slot, term);
    }

    /** Membership, without building the set where its form allows. */
    Term member(Term element, Term set) {
        Term x = shared(element);
        Term[] parts = set.bare().args;
        switch (set.bare().op) {
            case RANGE:
                return Term.of(Term.Op.AND,
                        Term.of(Term.Op.AT_MOST, shared(parts[0]), x), Term.of(Term.Op.AT_MOST, x, shared(parts[1])));
            case SET:
                return Term.of(Term.Op.OR,
                        Arrays.stream(parts).map(each -> Term.of(Term.Op.EQUAL, x, shared(each))).toArray(Term[]::new));
            case UNION:
                return Term.of(Term.Op.OR, member(x, parts[0]), member(x, parts[1]));
            case INTERSECTION:
                return Term.of(Term.Op.AND, member(x, parts[0]), member(x, parts[1]));
            case DIFFERENCE:
                return Term.of(Term.Op.AND, member(x, parts[0]), not(member(x, parts[1])));
            case POWERSET:
                return subset(x, parts[0]);
            case DOMAIN:
                return Term.of(Term.Op.IN_DOMAIN, x, shared(parts[0]));
            default:
                return Term.of(Term.Op.IN, x, shared(set));
        }
    }

    Term subset(Term part, Term whole) {
        Binder x = binder();
        return new Term(Term.Op.FORALL, x, part, member(bound(x), whole));
    }

    /** The intersection if `common`, or else the difference. A range may be far too large to build. */
    Term sifted(Term set, Term other, boolean common) {
        if (isImplicit(other)) {
            Binder x = binder();
            Term inOther = member(bound(x), other);
            return new Term(Term.Op.FILTER, x, set, common ? inOther : not(inOther));
        }
        if (common && isImplicit(set)) {
            return sifted(other, set, true);
        }
        return Term.of(common ? Term.Op.INTERSECTION : Term.Op.DIFFERENCE, set, other);
    }

    private static boolean isImplicit(Term set) {
        return set.bare().op == Term.Op.RANGE || set.bare().op == Term.Op.FOREIGN;
    }
}
