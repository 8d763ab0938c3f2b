#pragma once

#include <csignal>
#include <initializer_list>
#include <map>

namespace memtune {

// Handles these signals for as long as it lives. One that is ignored stays so, as nohup and a shell's & intend.
class SignalHandlers {
 public:
  SignalHandlers(std::initializer_list<int> signals, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    sigfillset(&action.sa_mask);
    for (const int signal : signals) {
      ::sigaction(signal, nullptr, &earlier_[signal]);
      if (earlier_[signal].sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);
    }
  }
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;
  ~SignalHandlers() {
    for (const auto& [signal, action] : earlier_) ::sigaction(signal, &action, nullptr);
  }

 private:
  std::map<int, struct sigaction> earlier_;
};

}  // namespace memtune
