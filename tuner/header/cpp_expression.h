// Prints expressions as C++ over the Number of runtime/number.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "expression/expression.h"

namespace memtune {

// The body of one function. A part that occurs more than once is computed once, at the top.
class CppBody {
 public:
  // `inputs` gives the C++ for each free name.
  explicit CppBody(std::map<Symbol, std::string> inputs) : inputs_(std::move(inputs)) {}

  // What to call a part, should it need a name.
  void suggest_name(Symbol name, const Expression& part);

  // Each $ in `pattern` stands for the next of `values`. Throws for a range whose length depends on a free name.
  void add_line(std::string pattern, const std::vector<Expression>& values = {});

  std::string text();

 private:
  struct Part {
    Op op;
    Value value;
    std::vector<std::size_t> operands;
    friend auto operator<=>(const Part&, const Part&) = default;
  };
  struct Printed {
    std::string text;
    int precedence;
  };

  std::size_t intern(const Part& part);
  std::size_t intern(const Expression& expression);
  std::size_t intern_list(const Expression& list);
  void count_use(std::size_t number);
  Printed print(std::size_t number);
  Printed print_in_place(const Part& part);

  std::map<Symbol, std::string> inputs_;
  std::map<Part, std::size_t> numbers_;
  std::vector<Part> parts_;
  std::vector<std::pair<std::string, std::vector<std::size_t>>> lines_;
  std::map<std::size_t, int> uses_;
  std::map<std::size_t, std::string> suggested_;
  std::map<std::size_t, std::string> declared_;
  std::string declarations_;
};

}  // namespace memtune
