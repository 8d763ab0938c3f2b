#include "device/device_link.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "device/device_worker.h"

namespace memtune {
namespace {

// Without persistence mode, a driver can take many seconds to wake each GPU.
constexpr double driver_deadline_s = 180;

std::unique_ptr<Worker> start_device_worker() { return std::make_unique<Worker>(std::array{std::string(device_role)}); }

DeviceList first_message(Worker& worker) {
  const auto message = worker.channel().receive(driver_deadline_s);
  if (!message) throw Error(ExitCode::no_gpu, "the NVIDIA driver crashed or hung as it started");
  throw_if_error(*message);
  return *message;
}

// In /tmp itself, not $TMPDIR, since every user and every job of the machine must find the same file.
Descriptor open_lock_file(const std::string& uuid) {
  const std::string path = "/tmp/memtune-gpu-" + uuid + ".lock";
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  Descriptor file(::open(path.c_str(), flags | O_CREAT | O_EXCL, 0644));
  if (file) ::fchmod(file.get(), 0644);
  if (!file) file = Descriptor(::open(path.c_str(), flags));
  if (!file) throw job_error("cannot open the GPU's lock {}: {}", path, std::strerror(errno));
  return file;
}

Json fault(Outcome outcome, const std::string& detail) {
  return {{"fault", true}, {"outcome", outcome}, {"detail", detail}};
}

}  // namespace

DeviceList find_devices() { return first_message(*start_device_worker()); }

const DeviceIdentity& device_at(const DeviceList& list, int device) {
  if (device < std::ssize(list.devices)) return list.devices[device];
  throw Error(ExitCode::no_gpu,
              fmt::format("there is no device {}; {} visible, numbered from 0", device, list.devices.size()));
}

DeviceLink::DeviceLink(int device) : device_(device), worker_(start_device_worker()) {}

const DeviceList& DeviceLink::devices() {
  if (!devices_) devices_ = first_message(*worker_);
  return *devices_;
}

const DeviceIdentity& DeviceLink::identity() { return device_at(devices(), device_); }

bool DeviceLink::try_lock() {
  if (!lock_) lock_ = open_lock_file(identity().uuid);
  return ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
}

void DeviceLink::attach(const std::function<void()>& on_wait, std::function<Runnable()> support) {
  if (support_) return;
  if (!try_lock()) {
    on_wait();
    while (::flock(lock_.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  support_ = std::move(support);
  worker_->channel().send({{"do", "attach"}, {"device", device_}});
}

Json DeviceLink::await(double deadline_s) {
  const auto reply = worker_->channel().receive(deadline_s);
  Json answer = reply ? *reply
                : worker_->channel().peer_has_gone()
                    ? fault(Outcome::crashed, "the GPU's worker process died")
                    : fault(Outcome::timed_out, fmt::format("still running after {:.1f} s", deadline_s));
  if (answer.contains("fault") && answer.at("outcome") != Json(Outcome::over_limits)) {
    replace_worker();
    for (Request& request : unanswered_) request.is_sent = false;
  }
  throw_if_error(answer);
  return answer;
}

Json DeviceLink::exchange(const Json& message, double deadline_s) {
  worker_->channel().send(message);
  return await(deadline_s);
}

Json DeviceLink::open_in_worker(const Request& request) {
  Json reply = exchange(request.message, request.deadline_s);
  if (!reply.contains("fault")) return reply;
  throw job_error("the reference failed ({}): {}", reply.at("outcome").get<std::string>(),
                  reply.at("detail").get<std::string>());
}

void DeviceLink::make_ready() {
  if (is_ready_) return;
  try {
    if (!worker_) {
      worker_ = start_device_worker();
      first_message(*worker_);
      worker_->channel().send({{"do", "attach"}, {"device", device_}});
    }
    const Runnable support = support_();
    Json reply = await(driver_deadline_s);
    if (!reply.contains("fault")) reply = exchange({{"do", "support"}, {"runnable", support}}, driver_deadline_s);
    if (reply.contains("fault"))
      throw Error(ExitCode::no_gpu, "cannot use the GPU: " + reply.at("detail").get<std::string>());
    for (const auto& [id, request] : open_buffers_) open_in_worker(request);
  } catch (const Error&) {
    worker_.reset();
    throw;
  }
  is_ready_ = true;
}

DeviceLink::OpenBuffers DeviceLink::open(const BuffersSpec& spec, double deadline_s) {
  make_ready();
  const int id = next_buffers_id_++;
  Request request{{{"do", "open"}, {"buffers", id}, {"spec", spec}}, deadline_s};
  const Json reply = open_in_worker(request);
  open_buffers_[id] = std::move(request);
  return {id, reply.at("exact_outputs"), reply.at("reference_s")};
}

void DeviceLink::close(int buffers) {
  open_buffers_.erase(buffers);
  if (is_ready_) exchange({{"do", "close"}, {"buffers", buffers}}, driver_deadline_s);
}

void DeviceLink::flush() {
  make_ready();
  for (Request& request : unanswered_) {
    if (!std::exchange(request.is_sent, true)) worker_->channel().send(request.message);
  }
}

void DeviceLink::send(Json request, double deadline_s) {
  unanswered_.push_back({std::move(request), deadline_s});
  flush();
}

Json DeviceLink::receive() {
  flush();
  const double deadline_s = unanswered_.front().deadline_s;
  unanswered_.pop_front();
  return await(deadline_s);
}

void DeviceLink::discard_unanswered() {
  while (!unanswered_.empty() && unanswered_.front().is_sent && is_ready_) {
    try {
      receive();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is being discarded
    }
  }
  unanswered_.clear();
}

Json DeviceLink::ask(Json request, double deadline_s) {
  send(std::move(request), deadline_s);
  return receive();
}

void DeviceLink::replace_worker() {
  worker_.reset();
  is_ready_ = false;
}

void DeviceLink::release() {
  if (worker_) worker_->kill();
  is_ready_ = false;
}

}  // namespace memtune
