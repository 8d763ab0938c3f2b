#include "compile/compile_pool.h"

#include <algorithm>
#include <map>

#include "compile/compile_worker.h"
#include "compile/toolkit.h"

namespace memtune {
namespace {

// Past this a program gains nothing more, and one failure costs more.
constexpr std::size_t max_builds_per_program = 8;
constexpr double compile_deadline_s = 300;

void check_options(const std::vector<std::string>& options) {
  static constexpr std::pair<std::string_view, std::string_view> refused[] = {
      {"-I,--include-path,-include,--pre-include", "use 'include_paths' and #include, so that edits are noticed"},
      {"-arch,--gpu-architecture", "memtune compiles for the exact GPU"},
      {"-Ofc,--Ofast-compile", "it changes the code that would be timed"}};
  for (const std::string& option : options) {
    for (const auto& [prefixes, reason] : refused) {
      if (std::ranges::none_of(split(prefixes, ','),
                               [&](std::string_view prefix) { return option.starts_with(prefix); }))
        continue;
      throw input_error("the option '{}' is not supported: {}", excerpt(option), reason);
    }
  }
}

void check_architecture(const std::string& architecture) {
  std::vector<std::string> known;
  for (const int number : toolkit().architectures) known.push_back(fmt::format("sm_{}", number));
  if (std::ranges::count(known, architecture) > 0) return;
  throw input_error("NVRTC {} cannot compile for {}{}", toolkit().version(), excerpt(architecture),
                    suggestion("", known));
}

}  // namespace

CompilePool::CompilePool(const Path& cache_folder, int workers)
    : cache_folder_(absolute(cache_folder)), cache_(cache_folder), workers_(workers) {
  cache_.prune();
}

CompilePool::~CompilePool() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  for (Worker* worker : running_) worker->kill();
  has_work_.notify_all();
}

std::vector<CompilePool::Future> CompilePool::submit(std::span<const Build> builds, const std::string& architecture) {
  check_architecture(architecture);
  for (const Build& build : builds) check_options(build.options);

  const std::lock_guard lock(mutex_);
  std::vector<Future> futures;
  std::map<std::tuple<const Source*, std::vector<Macro>, std::vector<std::string>, Compiler>, Group> fresh;
  for (const Build& build : builds) {
    const std::string key = cache_key(build, architecture);
    const auto [place, is_new] = known_.try_emplace(key, Known{.sole_asker = std::this_thread::get_id()});
    Known& known = place->second;
    if (known.sole_asker != std::this_thread::get_id()) known.sole_asker = {};
    if (is_new) {
      std::promise<Compiled> promise;
      known.future = promise.get_future().share();
      if (auto cached = cache_.find(key)) {
        promise.set_value(std::move(*cached));
      } else {
        Group& group = fresh[{build.source, build.defines, build.options, build.compiler}];
        group.architecture = architecture;
        group.builds.push_back(build);
        group.keys.push_back(key);
        group.promises.push_back(std::move(promise));
      }
    }
    futures.push_back(known.future);
  }
  for (auto& [settings, group] : fresh) enqueue(std::move(group));
  return futures;
}

// Programs get smaller towards the end, so that the workers finish together.
void CompilePool::enqueue(Group whole) {
  const auto source = std::make_shared<const Source>(*whole.builds[0].source);
  const std::size_t count = whole.builds.size();
  for (std::size_t i = 0; i < count;) {
    const bool may_share = whole.builds[i].compiler == Compiler::shortcut;
    const std::size_t share = may_share ? std::min((count - i - 1) / workers_ + 1, max_builds_per_program) : 1;
    Group& group = queue_.emplace_back(Group{whole.architecture, source});
    for (const std::size_t end = i + share; i < end; ++i) {
      group.builds.emplace_back(std::move(whole.builds[i])).source = source.get();
      group.keys.push_back(whole.keys[i]);
      group.promises.push_back(std::move(whole.promises[i]));
    }
  }
  for (; idle_threads_ < queue_.size() && std::ssize(threads_) < workers_; ++idle_threads_) {
    threads_.emplace_back([this] { serve(); });
  }
  has_work_.notify_all();
}

void CompilePool::withdraw() {
  const std::lock_guard lock(mutex_);
  const auto is_only_ours = [&](const std::string& key) {
    return known_.at(key).sole_asker == std::this_thread::get_id();
  };
  std::erase_if(queue_, [&](const Group& group) {
    if (!std::ranges::all_of(group.keys, is_only_ours)) return false;
    for (const std::string& key : group.keys) known_.erase(key);
    return true;
  });
}

std::size_t CompilePool::count_uncompiled(std::span<const Build> builds, const std::string& architecture) {
  std::set<std::string> keys;
  for (const Build& build : builds) keys.insert(cache_key(build, architecture));
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(keys, [&](const std::string& key) { return !known_.contains(key) && !cache_.has(key); });
}

void CompilePool::serve() {
  std::unique_ptr<Worker> worker;
  std::unique_lock lock(mutex_);
  for (;; ++idle_threads_) {
    has_work_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) break;
    --idle_threads_;
    Group group = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      std::vector<Compiled> results = compile(worker, group.builds, group.architecture);
      for (std::size_t i = 0; i < results.size(); ++i) group.promises[i].set_value(std::move(results[i]));
    } catch (...) {
      for (auto& promise : group.promises) promise.set_exception(std::current_exception());
    }
    lock.lock();
  }
  running_.erase(worker.get());
  lock.unlock();
}

std::vector<Compiled> CompilePool::compile(std::unique_ptr<Worker>& worker, std::span<const Build> builds,
                                           const std::string& architecture) {
  if (!worker) {
    worker = std::make_unique<Worker>(std::array{std::string(compile_role)});
    const std::lock_guard lock(mutex_);
    if (stopping_) throw job_error("the compile was abandoned");
    running_.insert(worker.get());
  }
  worker->channel().send(compile_request(builds, architecture, cache_folder_));
  if (const auto reply = worker->channel().receive(compile_deadline_s)) {
    throw_if_error(*reply);
    return reply->at("compiled");
  }
  const bool crashed = worker->channel().peer_has_gone();
  {
    const std::lock_guard lock(mutex_);
    running_.erase(worker.get());
    if (stopping_) throw job_error("the compile was abandoned");
  }
  worker.reset();
  if (builds.size() == 1) {
    return {{.log = crashed ? "error: the compiler crashed"
                            : fmt::format("error: compiling took over {} s", compile_deadline_s)}};
  }
  std::vector<Compiled> results;
  for (const Build& build : builds) results.push_back(compile(worker, {&build, 1}, architecture)[0]);
  return results;
}

}  // namespace memtune
