/* The eight points of the PISTON slides, whose coordinates are their ranks. */
#include "check.h"
#include "geometry/points/kdtree.h"

/* The ids under a node, as bits. */
static unsigned ids_in(const KdTree *tree, int begin, int end)
{
    unsigned ids = 0;
    for (int row = begin; row < end; row++)
        ids |= 1U << (int)tree->rows[(3 * row) + 2];
    return ids;
}

static KdTree *build(double (*positions)[2])
{
    Array *array = NULL;
    Points points;
    KdTree *tree = NULL;
    CHECK(!array_wrap(SAMPLE_F64, 2, (int64_t[]){8, 2}, NULL, positions, NULL, NULL, &array));
    CHECK(!points_open(array, &(PointRules){"points", 2, 2}, &points));
    CHECK(!kdtree_new(&points, 2, 1, &tree));
    points_close(&points);
    array_release(array);
    return tree;
}

int main(void)
{
    KdTree *tree = build((double[][2]){{1, 0}, {6, 5}, {0, 2}, {2, 3}, {7, 7}, {3, 6}, {4, 4}, {5, 1}});
    const int leaves[][2] = {{0, 2}, {3, 5}, {6, 7}, {1, 4}};
    for (int leaf = 0; leaf < 4; leaf++)
        CHECK(ids_in(tree, 2 * leaf, (2 * leaf) + 2) == (1U << leaves[leaf][0] | 1U << leaves[leaf][1]));
    kdtree_free(tree);

    /* Ties go by id. */
    tree = build((double[8][2]){0});
    for (int leaf = 0; leaf < 4; leaf++)
        CHECK(ids_in(tree, 2 * leaf, (2 * leaf) + 2) == 3U << (2 * leaf));
    kdtree_free(tree);
    return 0;
}
