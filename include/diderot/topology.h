/** Extremum graphs: the maxima (or minima) of a scalar image or field, the saddles between them, and the arcs that
 *  climb from each saddle to its extrema. This header speaks of maxima; a graph of minima reverses every comparison.
 *
 *  Neighbours are those of the Freudenthal triangulation. Of equal samples the higher is the one with the greater
 *  index, counted with axis 0 fastest. No result depends on the order in memory, the threads or the memory budget.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Any number of threads may share a graph. `options` is
 *  as for diderot_compile(), and `settings` is NULL or a NULL-terminated list. */
#ifndef DIDEROT_TOPOLOGY_H
#define DIDEROT_TOPOLOGY_H

#include <diderot/source.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct diderot_graph diderot_graph;

/** Finds the graph of an image with 1 to 6 axes, or of a field. Either is read a slab at a time, and is not retained.
 *  Returns DIDEROT_ERR_INPUT for a NaN. The settings are:
 *  - "kind=max", the default, or "kind=min";
 *  - "paths": keep a byte for each point, from which DIDEROT_GRAPH_PATHS and DIDEROT_GRAPH_SEGMENTATION are made;
 *  - "memory=BYTES", with an optional K, M, G or T: a budget for the slabs. The graph itself comes on top.
 *    Under the option `memory-limit`, which bounds both, the budget is at most half of that;
 *  - "release-pages": with a budget, give back the pages of an image that was loaded with the option `mmap` once they
 *    are read. Edits to its samples are lost. */
DIDEROT_API diderot_status diderot_extremum_graph(const diderot_source *source, const char *const *settings,
                                                  const char *const *options, diderot_graph **graph);

/** The same, but never holds the graph in memory, and writes what diderot_graph_save() would to an .extrema or .csv
 *  file. Scratch files of about the same size lie beside it meanwhile. Unless `counts` is NULL, it gets the numbers of
 *  extrema, saddles and arcs. */
DIDEROT_API diderot_status diderot_stream_extremum_graph(const diderot_source *source, const char *const *settings,
                                                         const char *const *options, const char *path,
                                                         int64_t counts[3]);

/** Makes a smaller graph, which has for each two extrema only the highest saddle that joins them. The settings are:
 *  - "persistence=T": first merge each extremum whose persistence is T or less into its neighbour, which takes over its
 *    arcs. T is a difference of values or, as in "5%", a share of the range of all samples;
 *  - "saturated=H": move no arc, but keep those edges whose saturated persistence is above T and whose persistence is H
 *    or less, so that ridges through minor extrema stay and links across deep valleys go. H is like T, or "inf".
 *
 *  Given a graph that this call made, it starts again from the original. */
DIDEROT_API diderot_status diderot_graph_simplify(diderot_graph *graph, const char *const *settings,
                                                  const char *const *options, diderot_graph **simplified);

/** Extrema and saddles are numbered from 0 in the order of their indices. Numbers and indices are DIDEROT_INT64, values
 *  have the type of the samples, and the rest is DIDEROT_FLOAT64. */
typedef enum diderot_graph_table {
    DIDEROT_GRAPH_EXTREMA = 0,            /**< (extrema, dim): indices. */
    DIDEROT_GRAPH_EXTREMUM_POSITIONS = 1, /**< (extrema, dim): in world space. */
    DIDEROT_GRAPH_EXTREMUM_VALUES = 2,
    DIDEROT_GRAPH_SADDLES = 3,
    DIDEROT_GRAPH_SADDLE_POSITIONS = 4,
    DIDEROT_GRAPH_SADDLE_VALUES = 5,
    DIDEROT_GRAPH_ARCS = 6,        /**< (arcs, 2): a saddle and an extremum, in the order of the saddles. */
    DIDEROT_GRAPH_PERSISTENCE = 7, /**< Of each extremum; infinite for the highest. */
    DIDEROT_GRAPH_PAIRS = 8,       /**< (pairs, 2): an extremum and the saddle where it ends, least persistent first. */
    DIDEROT_GRAPH_CURVE = 9,       /**< (steps, 2): a threshold, from 0 up, and how many extrema persist beyond it. */
    DIDEROT_GRAPH_EDGES = 10,      /**< (edges, 3): two extrema, after the highest saddle that joins them. */
    DIDEROT_GRAPH_EDGE_PERSISTENCE = 11,
    DIDEROT_GRAPH_EDGE_SATURATED_PERSISTENCE = 12,
    /** (points, dim): the indices along every arc, from its saddle to its extremum; see diderot_array_offsets(). */
    DIDEROT_GRAPH_PATHS = 13,
    /** An image of the extremum that each point climbs to. It is DIDEROT_INT32 if that holds their numbers. */
    DIDEROT_GRAPH_SEGMENTATION = 14,
} diderot_graph_table;

/** Makes a new array. The last two give DIDEROT_ERR_STATE unless the graph was found with "paths". */
DIDEROT_API diderot_status diderot_graph_array(diderot_graph *graph, diderot_graph_table table,
                                               const char *const *options, diderot_array **array);

/** Only the library makes these, and later versions may add fields at the end. */
typedef struct diderot_graph_info {
    bool of_minima, has_paths;
    size_t dim;
    const int64_t *shape; /**< Of the grid. */
    int64_t extrema, saddles, arcs;
    double range; /**< The greatest sample less the least. */
} diderot_graph_info;

DIDEROT_API const diderot_graph_info *diderot_graph_describe(const diderot_graph *graph);

/** Makes points and lines in world space, of its first three axes if it has more. The extrema come first and then the
 *  saddles. With `follows_paths` an arc runs along its path, and otherwise straight.
 *
 *  Each point has a "kind" (0 for an extremum, 1 for a saddle, 2 between them), an "index", a "value" and a
 *  "persistence", which is at most the range. Each line has the number of its "arc". */
DIDEROT_API diderot_status diderot_graph_mesh(diderot_graph *graph, bool follows_paths, const char *const *options,
                                              diderot_mesh **mesh);

/** Writes a file in the format that the extension of `path` names: .extrema, .csv, or .vtp, .ply or .obj for the mesh,
 *  which follows paths if the graph has them. "-" is CSV on standard output. An existing file is replaced only when the
 *  new one is complete. */
DIDEROT_API diderot_status diderot_graph_save(diderot_graph *graph, const char *path, const char *const *options);

/** Reads an .extrema file, which holds nodes and arcs but no paths. */
DIDEROT_API diderot_status diderot_graph_load(const char *path, diderot_graph **graph);

/** Adds a reference, for diderot_graph_free() to drop, and returns `graph`. */
DIDEROT_API diderot_graph *diderot_graph_retain(diderot_graph *graph);
DIDEROT_API void diderot_graph_free(diderot_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
