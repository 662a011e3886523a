/* What planning on a sparse, stationary model costs at the least: one backward induction with a fixed bonus and B
 * successors in every row. It leaves out learning, ties, the rollout and scoring. benchmarks/engine.py calls it. */
#include <stdlib.h>

/* Pair i is action i / S in state i % S. Its j-th successor is entry j * S * A + i of `to` and `p`. */
double plan(long episodes, int S, int A, int H, int B, const int *restrict to, const double *restrict p,
            double *restrict r, double *restrict V, int *restrict policy) {
    int pairs = S * A;
    double *Q = malloc(pairs * sizeof *Q);
    while (episodes--) {
        r[episodes % pairs] += 1e-9; /* so that no episode can be skipped */
        for (int h = H; h-- > 0;) {
            const double *restrict ahead = V + (h + 1) * S;
            double *restrict best = V + h * S;
            int *restrict choice = policy + h * S;
            for (int i = 0; i < pairs; i++) Q[i] = r[i] + p[i] * ahead[to[i]];
            for (int e = pairs; e < B * pairs; e += pairs)
                for (int i = 0; i < pairs; i++) Q[i] += p[e + i] * ahead[to[e + i]];
            for (int s = 0; s < S; s++) best[s] = Q[s], choice[s] = 0;
            for (int a = 1; a < A; a++)
                for (int s = 0; s < S; s++) {
                    double q = Q[a * S + s];
                    choice[s] = q > best[s] ? a : choice[s];
                    best[s] = q > best[s] ? q : best[s];
                }
        }
    }
    free(Q);
    return V[0];
}
