#include "device_link/counter_values.h"

#include <cmath>

namespace memtune {

void to_json(Json& json, const Counters& value) {
  for (const CounterField& field : counter_fields)
    json[field.name] = std::isnan(value.*field.member) ? Json() : Json(value.*field.member);
}

void from_json(const Json& json, Counters& value) {
  for (const CounterField& field : counter_fields)
    value.*field.member = json.at(field.name).get<std::optional<double>>().value_or(uncounted);
}

}  // namespace memtune
