// Workers are this same program, started again with a role. They exchange JSON lines with it over a socket.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

#include "base/files.h"
#include "base/json.h"

namespace memtune {

constexpr std::string_view worker_flag = "--worker";
constexpr double no_deadline = -1;

class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  // To a peer that has gone this does nothing; receive() finds that out.
  void send(const Json& message);
  // Nothing if the peer has gone or the time ran out.
  std::optional<Json> receive(double timeout_s = no_deadline);
  bool peer_has_gone() const { return peer_has_gone_; }

 private:
  Descriptor socket_;
  std::string received_;
  bool peer_has_gone_ = false;
};

// A running worker. It is killed with this object, and ends by itself if this process dies.
class Worker {
 public:
  explicit Worker(std::span<const std::string> role_and_arguments);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Channel& channel() { return channel_; }
  // Whether it is stopped now, or has been since this was last asked.
  bool was_suspended() const;
  // Starts its end, and that of the programs that it has started, without waiting for it.
  void kill() const;
  // From now on it and those programs get only the time that no other process wants.
  void lower_priority() const;

 private:
  Channel channel_;
  pid_t pid_ = 0;
};

// The worker's side. From now on the process ends as soon as its parent hangs up, whatever it is doing.
Channel connect_to_parent();

// Carries an Error from a worker to its parent, where throw_if_error throws it again.
Json error_reply(const Error& error);
void throw_if_error(const Json& reply);

// The cores that this process may use, under its affinity mask and its container's quota.
int available_cores();

}  // namespace memtune
