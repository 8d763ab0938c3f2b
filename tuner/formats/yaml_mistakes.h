// Names the slips in a YAML file that yaml-cpp passes over, or reports far from where they are.
#pragma once

#include <string>
#include <string_view>

namespace memtune {

// Throws if a quote opens at `position` and swallows the entries after it.
void refuse_unclosed_quote(std::string_view text, std::size_t position, const std::string& file_name);

// The same for every quote that opens before a syntax error.
void refuse_unclosed_quotes_before(std::string_view text, std::size_t position, const std::string& file_name);

// "; ..." with what probably caused a syntax error at `position`, or nothing.
std::string likely_mistake(std::string_view text, std::size_t position);

}  // namespace memtune
