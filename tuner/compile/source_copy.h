// A source laid out on disk for one exact build. The compiler finds its includes as it would among the user's own
// files, while it reads the text that memtune read and fingerprinted, whatever has been saved there since.
#pragma once

#include "space/call.h"

namespace memtune {

class SourceCopy {
 public:
  // Makes `folder`, which is removed with this object. `includes` are lines that come before the source.
  SourceCopy(const Build& build, Path folder, const std::string& includes);
  SourceCopy(const SourceCopy&) = delete;
  SourceCopy& operator=(const SourceCopy&) = delete;
  ~SourceCopy();

  const Path& folder() const { return folder_; }
  // Relative to the folder. They hold nothing of the user's own paths, since nvcc passes them through a shell.
  const std::vector<std::string>& include_paths() const { return include_paths_; }
  // For a file in the folder: defines the build's tuned values, and includes the source.
  const std::string& opening_text() const { return opening_text_; }

 private:
  Path copy_of(const Path& original) const { return folder_ / "files" / original.relative_path(); }
  void write_file(const SourceFile& file, const Source& source, const std::vector<Macro>& hidden);
  void link_other_entries(const Path& original_folder) const;

  Path folder_;
  std::vector<std::string> include_paths_;
  std::string opening_text_;
  int wrapped_includes_ = 0;
};

}  // namespace memtune
