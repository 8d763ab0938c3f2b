#include "device/counter_values.h"

namespace memtune {

void to_json(Json& json, const Counters& value) {
  for (const CounterField& field : counter_fields) json[field.name] = value.*field.member;
}

void from_json(const Json& json, Counters& value) {
  for (const CounterField& field : counter_fields) json.at(field.name).get_to(value.*field.member);
}

}  // namespace memtune
