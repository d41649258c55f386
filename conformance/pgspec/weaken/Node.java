import java.util.Arrays;

import tlc2.tool.TLCState;

/** A state, with the fingerprints of itself and its successors. */
final class Node {
    final TLCState state;
    final long print;
    final long[] steps;

    Node(TLCState state, long print, long[] steps) {
        this.state = state;
        this.print = print;
        this.steps = steps;
        Arrays.sort(steps);
    }

    boolean leadsTo(long other) {
        return Arrays.binarySearch(steps, other) >= 0;
    }

    Node withStep(long other) {
        long[] more = Arrays.copyOf(steps, steps.length + 1);
        more[steps.length] = other;
        return new Node(state, print, more);
    }
}
