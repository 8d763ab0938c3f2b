#include "capture/captured_kernel.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "init/kernel_signature.h"
#include "init/name_hints.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

// Each knob multiplies the variants, and costs two builds to try.
constexpr std::size_t most_knobs = 6;

bool is_device_variable(const Outline& outline, const Declaration& declaration) {
  return declaration.kind == Declaration::Kind::variable &&
         (outline.is_marked(declaration, "__constant__") || outline.is_marked(declaration, "__device__"));
}

std::vector<std::string> items_in(const std::string& text, std::string_view bracket) {
  const Outline outline(text);
  const auto opening = std::ranges::find(outline.code(), bracket, &CodeToken::text);
  std::vector<std::string> items;
  if (opening == outline.code().end()) return items;
  for (const Code item : items_after(outline.code(), opening - outline.code().begin()))
    items.emplace_back(item.front().text.data(), item.back().text.data() + item.back().text.size());
  return items;
}

class KernelReader {
 public:
  KernelReader(CapturedKernel& kernel, const Source& source, const LaunchShape& launch)
      : kernel_(kernel),
        launch_(launch),
        name_(kernel_name_of(launch.symbol)),
        arguments_(items_in(name_.entry, "<")),
        outline_(source.text),
        constants_(outline_, kernel.settings.defines) {
    if (name_.entry.find("{lambda") != std::string::npos || name_.entry.find("__nv_dl_") != std::string::npos)
      throw input_error("{} is instantiated with a lambda, which no entry can name; make it a struct",
                        excerpt(name_.entry, 200));
    for (const Declaration* each : kernels_named(outline_, plain_name_of(name_.entry))) {
      const bool fits = parameters_of(*each, TypeReader(outline_, constants_)).size() == launch.parameters.size();
      if (fits && (declaration_ == nullptr || name_.entry.starts_with(each->scope + plain_name_of(name_.entry))))
        declaration_ = each;
    }
    if (declaration_ != nullptr) template_parameters_ = template_parameters_of(*declaration_);
  }

  void read(bool with_knobs) {
    read_types();
    if (declaration_ != nullptr) {
      if (with_knobs) find_knobs();
      std::set<std::string> kept;
      for (const SourceKnob& knob : kernel_.knobs) kept.insert(knob.name);
      kernel_.sites = launch_sites(outline_, constants_, declaration_->names[0], kernel_.parameters, kept);
    }
    kernel_.entry = name_.entry.substr(0, name_.entry.find('<'));
    if (name_.entry.ends_with('>')) kernel_.entry += fmt::format("<{}>", fmt::join(arguments_, ", "));
  }

 private:
  // The symbol has each type as the compiler saw it. The source has the names, and tells a texture from an integer.
  void read_types() {
    std::map<std::string, std::string> meanings;
    for (std::size_t i = 0; i < std::min(arguments_.size(), template_parameters_.size()); ++i) {
      if (template_parameters_[i].name != arguments_[i]) meanings[template_parameters_[i].name] = arguments_[i];
    }
    const TypeReader types(outline_, constants_, meanings);
    const std::vector<CppType> declared =
        declaration_ != nullptr ? parameters_of(*declaration_, types) : std::vector<CppType>();
    const std::vector<std::string> compiled = items_in(name_.parameters, "(");
    for (std::size_t i = 0; i < launch_.parameters.size(); ++i) {
      const CppType written = i < declared.size() ? declared[i] : CppType{.own_name = fmt::format("argument_{}", i)};
      CppType type =
          compiled.size() == launch_.parameters.size() ? TypeReader(outline_, constants_).read(compiled[i]) : CppType();
      const CppType& innermost = type.kind == CppType::Kind::pointer ? type.parts[0] : type;
      const bool is_handle = written.kind == CppType::Kind::texture || written.kind == CppType::Kind::surface;
      const bool says_more = innermost.kind == CppType::Kind::unknown && written.kind != CppType::Kind::unknown;
      if (is_handle || says_more) type = written;
      type.own_name = written.own_name;
      kernel_.parameters.push_back(std::move(type));
    }
    for (const Declaration& declaration : outline_.declarations()) {
      if (!is_device_variable(outline_, declaration)) continue;
      for (const std::string_view name : declaration.names)
        kernel_.variable_types[std::string(name)] = types.read(declaration.code.first(declaration.head)).as_elements();
    }
  }

  void find_knobs() {
    const std::set<std::string> reached = words_reached(outline_, *declaration_);
    std::vector<SourceKnob> constants;
    for (std::size_t i = 0; i < std::min(arguments_.size(), template_parameters_.size()); ++i) {
      const auto value =
          parse_number<std::int64_t>(std::string_view(arguments_[i]).substr(0, arguments_[i].find_first_of("ul")));
      if (value && template_parameters_[i].kind == TemplateParameter::Kind::value)
        constants.push_back({template_parameters_[i].name, *value, true});
    }
    std::set<std::string> named;
    for (const std::string& word : reached) {
      const bool is_hidden = std::ranges::count(template_parameters_, word, &TemplateParameter::name) > 0 ||
                             std::ranges::count(kernel_.parameters, word, &CppType::own_name) > 0;
      // A lower-case name may be a variable here, and a constant only in some other function.
      if (is_hidden || !constants_.is_free(word) || (!is_in_capitals(word) && !sounds_tunable(word))) continue;
      constants.push_back({word, *constants_.value_of(word)});
      named.insert(word);
    }
    // Whatever it is called, a constant that shapes a block, or says how much one covers, may be tuned.
    std::set<Symbol> in_blocks;
    for (const LaunchSite& site :
         launch_sites(outline_, constants_, declaration_->names[0], kernel_.parameters, named)) {
      for (const std::optional<Expression>& extent : site.block)
        in_blocks.merge(names_in(extent.value_or(Expression())));
      for (const std::optional<Expression>& extent : site.grid) {
        if (extent && (extent->op() == Op::ceil_div || extent->op() == Op::floor_divide))
          in_blocks.merge(names_in(extent->operands()[1]));
      }
    }
    for (const SourceKnob& constant : constants) {
      const bool is_tunable = (sounds_tunable(constant.name) || in_blocks.contains(constant.name)) &&
                              !sounds_like(constant.name, "log warp_size warpsize") && constant.value > 0 &&
                              constant.value <= 65536;
      (is_tunable && kernel_.knobs.size() < most_knobs ? kernel_.knobs : kernel_.other_constants).push_back(constant);
    }
    for (const SourceKnob& knob : kernel_.knobs) {
      if (knob.is_template_argument)
        arguments_[std::ranges::find(template_parameters_, knob.name, &TemplateParameter::name) -
                   template_parameters_.begin()] = knob.name;
    }
  }

  CapturedKernel& kernel_;
  const LaunchShape& launch_;
  KernelName name_;
  std::vector<std::string> arguments_;  // of the template
  Outline outline_;
  SourceConstants constants_;
  const Declaration* declaration_ = nullptr;  // null where a macro writes it
  std::vector<TemplateParameter> template_parameters_;
};

}  // namespace

CapturedKernel read_captured_kernel(CompileSettings settings, const LaunchShape& launch, bool with_knobs) {
  const Source source = read_source(settings.source, settings.include_paths);
  CapturedKernel kernel{.settings = std::move(settings), .words = source.words};
  KernelReader(kernel, source, launch).read(with_knobs);
  return kernel;
}

std::vector<std::string> variable_symbols(const Outline& outline) {
  std::vector<std::string> symbols;
  for (const Declaration& declaration : outline.declarations()) {
    if (!is_device_variable(outline, declaration)) continue;
    std::string scopes;
    for (const std::string_view scope : split(declaration.scope, ':')) {
      if (!scope.empty()) scopes += fmt::format("{}{}", scope.size(), scope);
    }
    for (const std::string_view name : declaration.names)
      symbols.push_back(scopes.empty() ? std::string(name) : fmt::format("_ZN{}{}{}E", scopes, name.size(), name));
  }
  return symbols;
}

}  // namespace memtune
