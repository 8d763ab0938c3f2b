// The constants that decide who enters the finals, which variant serves nearby sizes, and where a search starts.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/files.h"

namespace memtune {

struct TuningPolicy {
  // Each round gives every contender one window. Odd counts have a true median.
  struct Stage {
    int rounds;
    int rounds_if_slow;
    double window_us;
  };

  struct {
    // The heats need only find the best few, and warm the GPU up for the final.
    Stage heats{3, 1, 600};
    // In a window this long, the few microseconds that the window itself costs are under the tie ratio.
    Stage last{7, 3, 1500};
    // One call this long is steady by itself, and more rounds would take seconds.
    double slow_call_us = 5000;

    // The search's short windows are off by a few percent, so a variant this near to the leader may be the fastest.
    double heats_ratio = 1.08;
    // In replays with 2% noise, the best of this many leaders is within 0.1% of the optimum.
    std::size_t most_in_heats = 20;
    // The winner and the runners-up that a result keeps. Each costs an exact build and a confirmation.
    std::size_t most_in_final = 5;
    // No error of measurement is this large, so a variant so far behind is not timed again.
    double clear_loser_ratio = 2;
    // Closer than this, two times cannot be told apart.
    double tie_ratio = 1.003;
    // nvcc and NVRTC often schedule one kernel a few percent apart. If even the best exact build is this much slower
    // than its shortcut, the search has ranked some other code, and is repeated with exact builds.
    double misleading_ratio = 1.1;
    // With this many cores for each, that many of the best so far are built exactly during the search, which spares the
    // finals the wait for a compiler.
    int cores_for_an_early_build = 3;
    // With this many finalists built, a result has runners-up to fall back on. Then nvcc is awaited only for those
    int enough_built = 3;
    // that are this near to the best of them, since it may schedule one a few percent better than NVRTC did.
    double overtaking_ratio = 1.05;

    // A winner's time in the finals over its time in the search is usually within 1%. Past this it was disturbed
    // unseen, or is slow only in long runs of calls, as some tiny dependent launches are, and the finals are held
    // again.
    double lag_to_repeat = 1.025;
    // Such slowness shows in whole families of variants, so repeated finals reach further down.
    std::size_t most_in_repeated_heats = 48;
    // Past this, the search's order says too little for the result to be trusted.
    double lag_to_flag = 1.25;

    // For a budget of time. A finalist is confirmed in about this many calls, at its own size and at smaller ones,
    double calls_to_confirm = 4;
    // the copies, and the buffers and the trials at other sizes, take about this long,
    double setup_s = 0.6;
    // a watched build takes this share of the variant's own compile, as only the assembler runs,
    double watched_build_share = 0.25;
    // and an exact build takes at least this much longer than the search's, as nvcc starts several programs and reads
    // its headers.
    double exact_build_extra_s = 0.7;
    // The finals wait for exact builds until the budget is overrun by this long,
    double grace_s = 0.3;
    // and by this share of it too for one that is this much faster than any that is built.
    double grace_share = 0.1;
    double worth_overrunning_ratio = 1.01;
  } finals;

  struct {
    // How much slower than the winner, at the winner's own problem, a variant may be that serves the sizes around it.
    // Those sizes are near, so a larger loss here would be a loss there too.
    double nearby_ratio = 1.1;
    // Bounds what a neighbour adds to a job: about a tenth of a second for a small problem.
    std::size_t most_candidates = 64;
    // A neighbour must not take much more memory or time than the problem itself.
    std::int64_t affordable_bytes = 128 * mebibyte;
    std::int64_t affordable_growth = 2;

    // A loss is a sum of logarithms of time over the best time. The sizes to be served lie nearer to the problem itself
    // than to any neighbour, so that counts double.
    double own_weight = 2;
    // Where a variant cannot run, a header takes another, which is about as much slower as a nearby variant may be.
    double loss_where_invalid = 0.1;
    // The remaining neighbours would not make up for this, so such a candidate is not timed at them.
    double hopeless_loss = 0.25;
    // Less is not worth one more kernel in a header.
    double least_gain = 0.03;
  } neighbours;

  struct {
    // Half of a search's opening. The other half stays free, in case the earlier results mislead.
    std::size_t most_starts = 8;
    // One result's leaders are much alike, so the starts come from three results at least.
    std::size_t most_from_one_result = 3;

    // Distances between results, where 1 is a size twice as large. Types of one size move through memory alike,
    double other_type_distance = 0.5;
    // GPUs of one architecture differ mostly in how many multiprocessors there are to fill,
    double other_gpu_distance = 1;
    // the cache mode changes which memory is the limit,
    double other_cache_mode_distance = 2;
    // and another architecture has other instructions and other limits.
    double other_architecture_distance = 3;
  } warm_starts;

  struct {
    // A kernel this near to a plain copy has too little left to gain for a second stage.
    double enough_percent = 90;
    // The stage is to add three seconds at most. No variant is screened after the first of these, and the finalists
    // are so few that timing and confirming them takes about the second.
    double search_s = 1.3;
    double finals_s = 1;
    // Of a budget of time, the first stage leaves at most this share, and only to a kernel that is under this share of
    // the memory's peak. The ceiling is not measured until the finals, and is about nine tenths of the peak.
    double budget_share = 0.25;
    double slow_share_of_peak = 0.8;
    // So little of a budget is spared even where the first stage gets through few variants.
    double small_budget_share = 0.1;

    // A spread of openings, and then the neighbours of the best so far. Later rounds gain no more than the noise.
    int most_rounds = 5;
    // A smaller gain in the search's short windows is noise.
    double least_step = 1.01;
    // Less is not worth one more kernel in a header, and one that the user's source does not show.
    double least_gain = 1.02;
    std::size_t most_finalists = 4;
    // Of the variants as written, this many are looked through for so many other block shapes.
    std::size_t most_leaders = 32;
    std::size_t most_other_blocks = 4;

    // Blocks of this size fill a multiprocessor at any register count, and are few enough to be dealt out in time.
    int usual_threads = 256;
    // In all of a thread's copies. More take ptxas over half a second, and overflow the instruction cache.
    int most_instructions = 4000;
    std::int64_t registers_per_multiprocessor = 65536;
  } automatic;
};

inline constexpr TuningPolicy tuning_policy{};

}  // namespace memtune
