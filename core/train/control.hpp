// Pause and stop, asked for on one thread and obeyed on another.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace mantissa {

class Control {
 public:
  using Clock = std::chrono::steady_clock;

  void pause() { change(State::Going, State::Paused); }
  void resume() { change(State::Paused, State::Going); }
  /// Final. It takes no lock, so a signal handler may call it.
  void stop() {
    state_ = State::Stopped;
    state_.notify_all();
  }

  bool is_paused() const { return state_ == State::Paused; }
  bool is_stopped() const { return state_ == State::Stopped; }

  // For the training thread alone:

  /// Waits out a pause. False once stopped.
  bool proceed() {
    if (is_paused()) {
      const auto start = Clock::now();
      state_.wait(State::Paused);
      paused_ += Clock::now() - start;
    }
    return !is_stopped();
  }

  /// A clock that stands still during pauses.
  Clock::time_point now() const { return Clock::now() - paused_; }

  double milliseconds_since(Clock::time_point start) const {
    return std::chrono::duration<double, std::milli>(now() - start).count();
  }

 private:
  // NOLINTNEXTLINE(performance-enum-size): the system waits on 32-bit words
  enum class State : std::int32_t { Going, Paused, Stopped };

  void change(State from, State to) {
    if (state_.compare_exchange_strong(from, to)) state_.notify_all();
  }

  std::atomic<State> state_ = State::Going;
  Clock::duration paused_{};
};

}  // namespace mantissa
