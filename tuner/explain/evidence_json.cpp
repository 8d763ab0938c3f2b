#include "explain/evidence_json.h"

#include <algorithm>

namespace memtune {
namespace {

constexpr std::uint64_t max_evidence_bytes = 16 * mebibyte;

bool is_coherent(const Evidence& evidence) {
  const auto exists = [&](std::size_t position) { return position < evidence.specimens.size(); };
  const auto was_timed = [&](std::size_t position) {
    return exists(position) && evidence.specimens[position].timing.is_ok();
  };
  return was_timed(evidence.given) && was_timed(evidence.rival) && was_timed(evidence.winner) &&
         std::ranges::all_of(evidence.specimens,
                             [](const Specimen& each) { return !each.timing.is_ok() || each.timing.time_us > 0; }) &&
         std::ranges::all_of(evidence.swaps,
                             [&](const Swap& swap) { return exists(swap.in_given) && exists(swap.in_rival); });
}

}  // namespace

MEMTUNE_DEFINE_JSON(Timing, time_us, spread_percent, failure)
MEMTUNE_DEFINE_JSON(Specimen, config, timing, other_build, resources, launches, dependent, load_width, store_width,
                    counters, idle_parameters)
MEMTUNE_DEFINE_JSON(Swap, parameter, in_given, in_rival)
MEMTUNE_DEFINE_JSON(Evidence, subject, measured_at, bytes, flops, is_debug_build, ceiling, flags, counters_missing,
                    given, rival, winner, swaps, specimens)

Evidence read_evidence(const Path& path) {
  const std::string text = read_text(path, max_evidence_bytes);
  const auto refusal = [&](std::string_view why) {
    return input_error("{}: not what memtune explain --json prints: {}", path.string(), excerpt(why, 160));
  };
  Evidence evidence;
  try {
    Json json = parse_json(text).at("evidence");
    for (Json& specimen : json.at("specimens")) specimen.emplace("idle_parameters", Json::array());  // optional
    json.get_to(evidence);
  } catch (const Error& error) {
    throw refusal(error.what());
  } catch (const Json::exception& error) {
    throw refusal(error.what());
  }
  if (!is_coherent(evidence)) throw refusal("it refers to a variant or a time that it does not hold");
  return evidence;
}

}  // namespace memtune
