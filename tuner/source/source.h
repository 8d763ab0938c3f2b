// A kernel's source: the files as they were read, and one text with the local includes written into it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace memtune {

struct SourceFile {
  Path path;         // canonical
  std::string name;  // by which it was first included; messages use it, so that they do not depend on where it lies
  std::string text;
};

// From `start` on, Source::text is a copy of a file from `file_start` on.
struct CopiedPart {
  std::size_t start = 0;
  std::size_t file = 0;
  std::size_t file_start = 0;
};

// A place where the source gave a tuned name its value, and now has a macro that each build defines.
struct ValuePlace {
  std::string macro;
  std::string written;           // the source's own value
  bool decides_the_type = true;  // as in a #define or after `auto`
};

struct TunedName {
  std::vector<ValuePlace> places;
  bool is_predefined = false;  // the name itself is a macro before the source begins
};

struct Source {
  Path path;                      // absolute, but through the links by which it was named
  std::vector<SourceFile> files;  // the source first, then every local file that it may include
  std::vector<Path> include_paths;
  std::set<std::string> local_includes;  // the names by which they are included
  std::set<Path> folders;                // canonical: those in which an #include may look
  std::string digest;                    // of the files, and of which of those that it asks after exist
  // If so, what it includes shows only when it is compiled, by a macro or by __has_include, and `text` may lack some.
  bool chooses_includes = false;
  std::set<std::string> asked_after;  // then, the files that it may ask after and that are not local
  std::map<std::string, TunedName> tuned;
  // The device's variables that host code may fill, and those that it may read.
  std::set<std::string> written_by_host;
  std::set<std::string> read_by_host;

  std::string text;  // #line directives keep the compiler's messages at the user's own lines
  std::vector<CopiedPart> parts;
  std::vector<std::string> system_includes;  // those not found locally, such as cuda_fp16.h
  std::set<std::string> words;               // every name in `text`
  std::set<std::string> defined_macros;
  bool pastes_tokens = false;  // if so, it may use names that it does not mention
};

// The text of a file in `instead` is taken from there, and not from the disk.
Source read_source(const Path& path, std::span<const Path> include_paths, std::span<const SourceFile> instead = {});

// A directive that makes the next line the given one of a file of that name.
std::string line_directive(std::size_t line, std::string file_name);

struct Macro {
  std::string name;
  std::string value;
  friend auto operator<=>(const Macro&, const Macro&) = default;
};

std::string define_lines(std::span<const Macro> macros);

}  // namespace memtune
