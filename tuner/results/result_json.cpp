#include "results/result_json.h"

#include <algorithm>
#include <cmath>

namespace memtune {
namespace {

double positive_time(const Json& json) {
  const auto time_us = json.at("time_us").get<double>();
  if (!(time_us > 0 && time_us < 1e15)) throw input_error("{} is not a time", time_us);
  return time_us;
}

// Digits past a timer's resolution would only be noise in a diff.
double rounded(double number, double unit) { return std::round(number / unit) / std::round(1 / unit); }

}  // namespace

Json json_of(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return to_string(value);
}

void to_json(Json& json, const Bindings& value) {
  json = Json::object();
  for (const auto& [name, item] : value) json[name.str()] = json_of(item);
}

void from_json(const Json& json, Bindings& value) {
  value = {};
  for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) {
    value.set(name, item.is_string()           ? Value(Symbol(item.get_ref<const std::string&>()))
                    : item.is_number_integer() ? Value(item.get<std::int64_t>())
                                               : Value(item.get<double>()));
  }
}

MEMTUNE_DEFINE_JSON(Gpu, name, compute_capability, multiprocessors, l2_bytes, shared_bytes_per_block,
                    shared_bytes_per_multiprocessor, max_threads_per_multiprocessor, memory_bytes, peak_gb_per_s)
MEMTUNE_DEFINE_JSON(Resources, registers, local_bytes, shared_bytes, threads_per_block, blocks_per_multiprocessor,
                    blocks)
MEMTUNE_DEFINE_JSON(ExactCode, compiler, hash, verified_as)
MEMTUNE_DEFINE_JSON(AutomaticSearch, evaluations, rejected, wall_s, why_none)

void to_json(Json& json, const Subject& value) {
  json = {{"kernel", value.kernel},    {"problem", value.problem},         {"cache", value.cache},
          {"gpu", value.gpu},          {"fingerprint", value.fingerprint}, {"environment", value.environment},
          {"replayed", value.replayed}};
  if (!value.data.empty()) json["data"] = value.data;
}

void from_json(const Json& json, Subject& value) {
  json.at("kernel").get_to(value.kernel);
  json.at("problem").get_to(value.problem);
  json.at("cache").get_to(value.cache);
  json.at("gpu").get_to(value.gpu);
  json.at("fingerprint").get_to(value.fingerprint);
  json.at("environment").get_to(value.environment);
  json.at("replayed").get_to(value.replayed);
  value.data = json.value("data", "");
}

void to_json(Json& json, const Environment& value) {
  json = {{"memtune", value.memtune}, {"nvrtc", value.nvrtc}, {"driver", value.driver}};
  if (!value.card.empty()) json["card"] = value.card;
}

void from_json(const Json& json, Environment& value) {
  value = {json.at("memtune"), json.at("nvrtc"), json.at("driver"), json.value("card", "")};
}

void to_json(Json& json, const Trial& value) {
  json = {{"config", value.config}, {"outcome", value.outcome}};
  if (value.is_ok()) json["time_us"] = value.time_us;
  if (!value.detail.empty()) json["detail"] = value.detail;
  if (value.resources.registers > 0) json["resources"] = value.resources;
  if (value.is_exact) json["exact"] = true;
  if (value.were_shortcuts_given_up) json["shortcuts_given_up"] = true;
  if (value.was_contended) json["contended"] = true;
  json["elapsed_s"] = rounded(value.elapsed_s, 1e-3);
  if (value.compile_s > 0) json["compile_s"] = rounded(value.compile_s, 1e-4);
  if (value.gpu_s > 0) json["gpu_s"] = rounded(value.gpu_s, 1e-5);
  if (!value.identity.empty()) json["identity"] = value.identity;
  if (!value.chosen_by.empty()) json["chosen_by"] = value.chosen_by;
}

void from_json(const Json& json, Trial& value) {
  value = {.config = json.at("config").get<Config>(),
           .outcome = json.at("outcome").get<Outcome>(),
           .detail = json.value("detail", ""),
           .resources = json.value("resources", Resources{}),
           .elapsed_s = json.at("elapsed_s").get<double>(),
           .compile_s = std::max(json.value("compile_s", 0.0), 0.0),
           .gpu_s = std::max(json.value("gpu_s", 0.0), 0.0),
           .identity = json.value("identity", ""),
           .chosen_by = json.value("chosen_by", "")};
  value.is_exact = json.value("exact", false);
  value.were_shortcuts_given_up = json.value("shortcuts_given_up", false);
  value.was_contended = json.value("contended", false);
  if (value.is_ok()) value.time_us = positive_time(json);
}

void to_json(Json& json, const Finalist& value) {
  json = {{"config", value.config},
          {"time_us", value.time_us},
          {"spread_percent", rounded(value.spread_percent, 1e-2)},
          {"valid_at_other_sizes", value.valid_at_other_sizes},
          {"resources", value.resources}};
  if (!value.code.hash.empty()) json["code"] = value.code;
  if (!value.sizes.most.empty()) json["verified_up_to"] = value.sizes.most;
  if (!value.sizes.wrong_above.empty()) json["wrong_above"] = value.sizes.wrong_above;
}

void from_json(const Json& json, Finalist& value) {
  value = {json.at("config").get<Config>(), positive_time(json), json.at("spread_percent").get<double>(),
           json.at("valid_at_other_sizes").get<bool>(), json.at("resources").get<Resources>()};
  if (json.contains("code")) json.at("code").get_to(value.code);
  if (json.contains("verified_up_to")) json.at("verified_up_to").get_to(value.sizes.most);
  if (json.contains("wrong_above")) json.at("wrong_above").get_to(value.sizes.wrong_above);
  for (const auto& [measure, most] : value.sizes.most) to_integer(most);
}

void to_json(Json& json, const Ceiling& value) {
  json = {{"method", value.method}, {"time_us", value.time_us}, {"dependent", value.dependent}};
}

void from_json(const Json& json, Ceiling& value) {
  value = {json.at("method").get<std::string>(), positive_time(json), json.at("dependent").get<bool>()};
}

void to_json(Json& json, const SearchSummary& value) {
  Json outcomes = Json::object();
  for (const auto& [outcome, count] : value.outcomes) outcomes[name_of(outcome)] = count;
  json = {
      {"strategy", value.strategy},
      {"seed", value.seed},
      {"variants", value.variants < 0x1p53 ? Json(static_cast<std::int64_t>(value.variants)) : Json(value.variants)},
      {"evaluations", value.evaluations},
      {"outcomes", outcomes},
      {"wall_s", rounded(value.wall_s, 1e-3)}};
  if (value.abandoned > 0) json["abandoned"] = value.abandoned;
  if (value.saw_too_little()) json["saw_too_little"] = true;
  if (value.strategy_s) json["strategy_s"] = rounded(*value.strategy_s, 1e-3);
}

void from_json(const Json& json, SearchSummary& value) {
  value = {.strategy = json.at("strategy").get<std::string>(),
           .seed = json.at("seed").get<std::uint64_t>(),
           .variants = std::max(json.at("variants").get<double>(), 0.0),
           .evaluations = json.at("evaluations").get<std::int64_t>(),
           .wall_s = json.at("wall_s").get<double>(),
           .abandoned = json.value("abandoned", std::int64_t{0})};
  if (json.contains("strategy_s")) value.strategy_s = json.at("strategy_s").get<double>();
  for (const auto& [name, count] : json.at("outcomes").items()) {
    value.outcomes[parse_name<Outcome>(name, "outcome")] = count.get<std::int64_t>();
  }
}

void to_json(Json& json, const Result& value) {
  json = {{"format", value.format}};
  json.update(Json(value.subject));
  json.update({{"space_file", value.space_file},
               {"measured_at", value.measured_at},
               {"bytes", value.bytes},
               {"flops", value.flops},
               {"oracle", value.oracle},
               {"best", value.best},
               {"runners_up", value.runners_up},
               {"nearby", value.nearby},
               {"baseline", value.baseline},
               {"ceiling", value.ceiling},
               {"search", value.search},
               {"flags", value.flags}});
  if (!value.fallbacks.empty()) json["fallbacks"] = value.fallbacks;
  if (value.automatic) json["automatic"] = value.automatic;
  if (value.automatic_ceiling) json["automatic_ceiling"] = value.automatic_ceiling;
  if (value.automatic_search) json["automatic_search"] = value.automatic_search;
  if (value.answer) json["answer"] = value.answer;
  if (!value.unwritten.empty()) json["unwritten"] = value.unwritten;
}

void from_json(const Json& json, Result& value) {
  json.at("format").get_to(value.format);
  json.get_to(value.subject);
  json.at("space_file").get_to(value.space_file);
  json.at("measured_at").get_to(value.measured_at);
  json.at("bytes").get_to(value.bytes);
  json.at("flops").get_to(value.flops);
  json.at("oracle").get_to(value.oracle);
  json.at("best").get_to(value.best);
  json.at("runners_up").get_to(value.runners_up);
  if (json.contains("nearby")) json.at("nearby").get_to(value.nearby);
  if (json.contains("fallbacks")) json.at("fallbacks").get_to(value.fallbacks);
  json.at("baseline").get_to(value.baseline);
  json.at("ceiling").get_to(value.ceiling);
  json.at("search").get_to(value.search);
  json.at("flags").get_to(value.flags);
  if (json.contains("automatic")) json.at("automatic").get_to(value.automatic);
  if (json.contains("automatic_ceiling")) json.at("automatic_ceiling").get_to(value.automatic_ceiling);
  if (json.contains("automatic_search")) json.at("automatic_search").get_to(value.automatic_search);
  if (json.contains("answer")) json.at("answer").get_to(value.answer);
  if (json.contains("unwritten")) json.at("unwritten").get_to(value.unwritten);
}

Result parse_result(std::string_view text) {
  const Json json = parse_json(text);
  try {
    if (json.at("format") < 1 || json.at("format") > format_version) {
      throw input_error("it has format {}, and this memtune reads up to format {}; upgrade memtune",
                        excerpt(json_text(json.at("format"))), format_version);
    }
    return json.get<Result>();
  } catch (const Json::exception& error) {
    throw input_error("not a memtune result: {}", excerpt(error.what(), 160));
  }
}

}  // namespace memtune
