import java.util.Arrays;

import util.UniqueString;

/** A function. Which of the three forms it has shows only in its speed. */
abstract class Fn implements Comparable<Fn> {
    /** Up to this size, copying an array beats copying a path of a tree. */
    static final int SMALL = 16;

    private int hash;

    abstract int size();

    /** Keys and values go by rank, from 0. */
    abstract Object keyAt(int rank);

    abstract Object valueAt(int rank);

    /** Null outside the domain. */
    abstract Object get(Object key);

    /** The key must be in the domain. */
    abstract Fn with(Object key, Object value);

    /** The keys are in order and distinct. It keeps both arrays. */
    static Fn of(Object[] keys, Object[] values) {
        int n = keys.length;
        if (n == 0 || (keys[0].equals(1) && keys[n - 1].equals(n))) {
            return new Seq(values);
        }
        boolean named = keys[0] instanceof UniqueString && keys[n - 1] instanceof UniqueString;
        return named && n <= SMALL ? new Rec(keys, values) : new Table(Tree.sorted(keys, values, 0, n));
    }

    final Object apply(Object key) {
        Object value = get(key);
        if (value == null) {
            throw new Undecided("a function is applied outside its domain");
        }
        return value;
    }

    Tree entries() {
        Object[] keys = new Object[size()];
        Arrays.setAll(keys, this::keyAt);
        return Tree.sorted(keys, values(), 0, keys.length);
    }

    Object[] values() {
        Object[] values = new Object[size()];
        Arrays.setAll(values, this::valueAt);
        return values;
    }

    /** The elements, if this is a sequence. The caller must not change them. */
    Object[] elements() {
        if (size() > 0 && !(keyAt(0).equals(1) && keyAt(size() - 1).equals(size()))) {
            throw new Undecided("a function is used as a sequence");
        }
        return values();
    }

    boolean equalTo(Fn other) {
        if (this == other || size() != other.size()) {
            return this == other;
        }
        for (int i = 0; i < size(); i++) {
            if (!Values.equal(keyAt(i), other.keyAt(i)) || !Values.equal(valueAt(i), other.valueAt(i))) {
                return false;
            }
        }
        return true;
    }

    @Override
    public int compareTo(Fn other) {
        int order = size() - other.size();
        for (int i = 0; order == 0 && i < size(); i++) {
            order = Values.compare(keyAt(i), other.keyAt(i));
            order = order != 0 ? order : Values.compare(valueAt(i), other.valueAt(i));
        }
        return order;
    }

    @Override
    public final boolean equals(Object other) {
        return other instanceof Fn && equalTo((Fn) other);
    }

    /** Of the first values only, so that it stays cheap. */
    @Override
    public final int hashCode() {
        if (hash == 0) {
            int sum = size();
            for (int i = Math.min(size(), 4 * SMALL) - 1; i >= 0; i--) {
                sum = 31 * sum + Values.hash(valueAt(i));
            }
            hash = sum;
        }
        return hash;
    }

    /** A sequence. */
    static final class Seq extends Fn {
        private final Object[] elements;

        Seq(Object[] elements) {
            this.elements = elements;
        }

        @Override
        int size() {
            return elements.length;
        }

        @Override
        Object keyAt(int rank) {
            return rank + 1;
        }

        @Override
        Object valueAt(int rank) {
            return elements[rank];
        }

        @Override
        Object get(Object key) {
            int index = elements.length == 0 ? 0 : (Integer) key;
            return index >= 1 && index <= elements.length ? elements[index - 1] : null;
        }

        @Override
        Fn with(Object key, Object value) {
            Object[] changed = elements.clone();
            changed[(Integer) key - 1] = value;
            return new Seq(changed);
        }

        @Override
        Object[] elements() {
            return elements;
        }
    }

    /** A record. */
    static final class Rec extends Fn {
        private final Object[] names;
        private final Object[] fields;

        Rec(Object[] names, Object[] fields) {
            this.names = names;
            this.fields = fields;
        }

        private int rankOf(Object key) {
            for (int i = 0; i < names.length; i++) {
                if (names[i] == key) {
                    return i;
                }
            }
            // Only to refuse a key of another kind.
            Values.compare(names[0], key);
            return -1;
        }

        @Override
        int size() {
            return fields.length;
        }

        @Override
        Object keyAt(int rank) {
            return names[rank];
        }

        @Override
        Object valueAt(int rank) {
            return fields[rank];
        }

        @Override
        Object get(Object key) {
            int rank = rankOf(key);
            return rank < 0 ? null : fields[rank];
        }

        @Override
        Fn with(Object key, Object value) {
            Object[] changed = fields.clone();
            changed[rankOf(key)] = value;
            return new Rec(names, changed);
        }
    }

    /** Any function. */
    static final class Table extends Fn {
        private final Tree entries;

        Table(Tree entries) {
            this.entries = entries;
        }

        @Override
        int size() {
            return entries.size;
        }

        @Override
        Object keyAt(int rank) {
            return entries.at(rank).key;
        }

        @Override
        Object valueAt(int rank) {
            return entries.at(rank).value;
        }

        @Override
        Object get(Object key) {
            return entries.find(key).value;
        }

        @Override
        Fn with(Object key, Object value) {
            return new Table(Tree.single(key, value).union(entries));
        }

        @Override
        Tree entries() {
            return entries;
        }

        @Override
        boolean equalTo(Fn other) {
            if (!(other instanceof Table)) {
                return super.equalTo(other);
            }
            Tree theirs = other.entries();
            return entries.size == theirs.size && entries.differences(theirs, true).isEmpty();
        }
    }
}
