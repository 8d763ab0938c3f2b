#include "measure/screening.h"

#include <algorithm>
#include <cmath>

namespace memtune {

void screen_in_order(Screening& screening, std::span<const Config> configs, const TrialSink& sink) {
  std::vector<Trial> early;
  std::size_t handed = 0;
  bool goes_on = true;
  screening.submit(configs);
  while (goes_on && handed < configs.size()) {
    screening.wait(INFINITY);
    screening.deliver([&](Trial trial) {
      early.push_back(std::move(trial));
      while (goes_on && handed < configs.size()) {
        const auto next = std::ranges::find(early, configs[handed], &Trial::config);
        if (next == early.end()) break;
        ++handed;
        goes_on = sink(std::move(*next));
        early.erase(next);
      }
      return goes_on;
    });
  }
}

}  // namespace memtune
