#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <set>

#include "base/error.h"

namespace memtune {
namespace {

Error write_failure(const Path& path) { return job_error("cannot write {}: {}", path.string(), std::strerror(errno)); }

// A network file system may report a full disk or a quota only now.
void close_written(Descriptor file, const Path& path) {
  if (::close(file.release()) != 0 && errno != EINTR) throw write_failure(path);
}

// By device and inode, which every link to a file shares.
class FilesRead {
 public:
  void add(const struct stat& status) {
    const std::lock_guard lock(mutex_);
    files_.emplace(status.st_dev, status.st_ino);
  }
  bool has(const struct stat& status) {
    const std::lock_guard lock(mutex_);
    return files_.contains({status.st_dev, status.st_ino});
  }

 private:
  std::mutex mutex_;
  std::set<std::pair<dev_t, ino_t>> files_;
};

FilesRead& files_read() {
  // Never destroyed, since other threads may still read while the process ends.
  static auto* const files = new FilesRead;
  return *files;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string read_file(const Path& path, std::uint64_t limit_bytes) {
  const auto failure = [&] { return input_error("cannot read {}: {}", path.string(), std::strerror(errno)); };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw failure();
  if (struct stat status{}; ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) files_read().add(status);
  std::string bytes;
  char block[64 * kibibyte];
  while (const ssize_t count = ::read(file.get(), block, sizeof block)) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw failure();
    bytes.append(block, count);
    if (bytes.size() > limit_bytes) throw input_error("{} is over the limit of {} bytes", path.string(), limit_bytes);
  }
  return bytes;
}

bool was_read(const Path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && files_read().has(status);
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    entries.push_back(entry->path());
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory)
    throw input_error("cannot read {}: {}", folder.string(), error.message());
  return entries;
}

std::string read_text(const Path& path, std::uint64_t limit_bytes) {
  std::string text = read_file(path, limit_bytes);
  if (text.find('\0') != std::string::npos) throw input_error("{} is not UTF-8 text; save it as UTF-8", path.string());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  return text;
}

Descriptor create_file(const Path& path) {
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  if (error) throw job_error("cannot create {}: {}", path.parent_path().string(), error.message());
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw write_failure(path);
  return file;
}

void write_all(const Descriptor& file, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw write_failure(path);
    bytes.remove_prefix(count);
  }
}

void write_new_file(const Path& path, std::string_view bytes) {
  Descriptor file = create_file(path);
  try {
    write_all(file, bytes, path);
    close_written(std::move(file), path);
  } catch (const Error&) {
    ::unlink(path.c_str());
    throw;
  }
}

void replace_file(const Path& path, std::string_view bytes, Durability durability) {
  // A rename would put a plain file in the place of a link, or of a device such as /dev/stdout.
  std::error_code absent;
  const auto status = std::filesystem::status(path, absent);
  if (exists(status) && !is_regular_file(status)) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file) throw write_failure(path);
    return write_all(file, bytes, path);
  }
  const Path target = exists(status) ? canonical(path) : path;
  const Path aside = target.parent_path() / ("." + unique_token() + ".part");
  try {
    Descriptor file = create_file(aside);
    write_all(file, bytes, path);
    if (durability == Durability::survives_reboot && ::fdatasync(file.get()) != 0) throw write_failure(path);
    close_written(std::move(file), path);
    if (::rename(aside.c_str(), target.c_str()) != 0) throw write_failure(path);
  } catch (const Error&) {
    ::unlink(aside.c_str());
    throw;
  }
}

std::string unique_token() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

}  // namespace memtune
