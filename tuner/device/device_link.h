// The parent's side of a GPU worker. It keeps the deadlines, and after a fault or a hang it starts a new worker and
// sets the open buffers up again.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "base/process.h"
#include "device/protocol.h"

namespace memtune {

// Asks a worker what GPUs there are. Throws an Error with ExitCode::no_gpu that says what is missing.
DeviceList find_devices();
// Throws such an Error if there is no GPU with that number.
const DeviceIdentity& device_at(const DeviceList& list, int device);

class DeviceLink {
 public:
  // Starts the worker, and does not wait for it.
  explicit DeviceLink(int device);

  // Waits for the worker's first message.
  const DeviceList& devices();
  const DeviceIdentity& identity();

  // Takes the GPU's lock, unless another memtune holds it.
  bool try_lock();
  // Takes the GPU's lock, calling `on_wait` first if another memtune holds it, and has the worker create its context.
  // `support` is called when the support kernels are first needed. A second call does nothing.
  void attach(const std::function<void()>& on_wait, std::function<Runnable()> support);

  struct OpenBuffers {
    int id = 0;
    std::vector<bool> exact_outputs;
    double reference_s = 0;  // one run
  };
  // Throws where the problem does not fit, or the reference is wrong, faults or hangs.
  OpenBuffers open(const BuffersSpec& spec, double deadline_s);
  void close(int buffers);

  // Requests may be sent ahead of their replies, so that the GPU does not wait for this process. A reply with a "fault"
  // has an "outcome" and a "detail" in place of its usual contents. `deadline_s` runs from when the request's turn
  // comes.
  void send(Json request, double deadline_s);
  Json receive();
  std::size_t unanswered() const { return unanswered_.size(); }
  // Drops the replies to all that has been sent.
  void discard_unanswered();
  Json ask(Json request, double deadline_s);

  // The next request goes to a new worker, in which the open buffers are set up again. None may be unanswered.
  void replace_worker();
  // Starts the worker's end, which takes the driver a while, so that other work can go on meanwhile.
  void release();

 private:
  struct Request {
    Json message;
    double deadline_s = 0;
    bool is_sent = false;
  };

  Json exchange(const Json& message, double deadline_s);
  Json await(double deadline_s);
  void make_ready();
  void flush();
  Json open_in_worker(const Request& request);

  int device_;
  Descriptor lock_;  // released only after the worker has gone
  std::unique_ptr<Worker> worker_;
  std::optional<DeviceList> devices_;
  std::function<Runnable()> support_;
  bool is_ready_ = false;
  int next_buffers_id_ = 0;
  std::map<int, Request> open_buffers_;
  std::deque<Request> unanswered_;
};

}  // namespace memtune
