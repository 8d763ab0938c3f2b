// Turns a space file's document into a Space.
#pragma once

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// Checks a document and opens no file; `path` is where it came from. Such a space can be counted, not compiled.
Space parse_space(const Node& document, const Path& path);

// Reads the sources and data files, and completes the macros and the fingerprint.
void attach_files(Space& space, const Node& document);

// Sets ProblemEntry::is_key from the names that the space uses so far.
void mark_key_entries(Space& space);

}  // namespace memtune
