#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memtune {

using Path = std::filesystem::path;

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = 1024 * kibibyte;
constexpr std::uint64_t gibibyte = 1024 * mebibyte;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  // The caller closes it.
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

std::string read_file(const Path& path, std::uint64_t limit_bytes = UINT64_MAX);

// Whether this process has read that file, under any name.
bool was_read(const Path& path);

// None if there is no such folder. Throws if there is one that cannot be read.
std::vector<Path> entries_of(const Path& folder);

// As read_file, without a UTF-8 byte order mark and with \n line ends.
std::string read_text(const Path& path, std::uint64_t limit_bytes);

// Creates a file that must not exist yet, and the folders above it.
Descriptor create_file(const Path& path);

void write_all(const Descriptor& file, std::string_view bytes, const Path& path);

// The file must not exist yet. If writing fails, it still does not.
void write_new_file(const Path& path, std::string_view bytes);

enum class Durability { survives_kill, survives_reboot };

// Writes aside and renames, so that a reader sees the old contents or the new and never a part.
void replace_file(const Path& path, std::string_view bytes, Durability durability = Durability::survives_reboot);

// Sixteen random hexadecimal digits, for names that writers on different machines must not share.
std::string unique_token();

}  // namespace memtune
