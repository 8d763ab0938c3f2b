// A command's flags: declared once, for parsing and for --help.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace memtune {

using Arguments = std::span<const std::string>;

// Thrown once --help has been printed.
struct HelpShown {};

class CommandLine {
 public:
  // `usage` is the synopsis after "memtune ". Every command takes --results, --json and --help.
  CommandLine(Arguments arguments, std::string usage, std::string summary);

  // A name may be "output,o", to add a short form.
  CommandLine& flag(const std::string& name, const std::string& help);
  CommandLine& option(const std::string& name, const std::string& placeholder, const std::string& help);
  CommandLine& repeatable(const std::string& name, const std::string& placeholder, const std::string& help);
  bool declares(const std::string& name) const;

  // The first word that is no flag and no flag's value. It is asked for before parse(), by a command whose flags depend
  // on it.
  std::optional<std::string> first_word() const;
  // The results folder. It too may be asked for before parse().
  std::string results_folder() const;
  void parse(std::size_t least_words, std::size_t most_words);

  const std::vector<std::string>& words() const { return words_; }
  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  // The names of the flags that are there.
  std::vector<std::string> given() const;
  std::vector<std::string> all(const std::string& name) const;
  std::optional<std::int64_t> count(const std::string& name) const;

  bool wants_json() const { return has("json"); }

 private:
  struct Option {
    std::string name;
    std::string short_name;
    std::string placeholder;  // empty for a flag without a value
    std::string help;
    bool is_repeatable = false;
  };

  const Option* find_option(const std::string& name) const;
  void print_help() const;

  Arguments arguments_;
  std::string usage_;
  std::string summary_;
  std::vector<Option> options_;
  std::vector<std::string> words_;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace memtune
