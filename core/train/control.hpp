// Pause, stop and live changes, asked for on one thread and obeyed on another.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <utility>

#include "core/base/awake_clock.hpp"
#include "core/numeric/recipe.hpp"

namespace mantissa {

/// Carried out between steps, once every run has come as far as the furthest. `StepTo` then
/// takes one more step, unless they have reached the step in its value.
struct Command {
  enum class Kind : std::uint8_t { StepTo, LearningRate, LossScale, Fork };

  Kind kind;
  std::optional<std::size_t> run;  ///< Empty for all.
  double value = 0;
  Recipe recipe;  ///< To fork into.
};

class Control {
 public:
  using Clock = AwakeClock::Clock;

  void pause() { change(State::Going, State::Paused); }
  void resume() { change(State::Paused, State::Going); }
  /// Final. It takes no lock, so a signal handler may call it.
  void stop() {
    is_stop_wanted_ = true;
    end();
  }

  /// As `stop`, but a job on another machine or in Slurm goes on there.
  void detach() {
    is_detached_ = true;
    end();
  }

  /// It is carried out during a pause too.
  void send(Command command) {
    const std::scoped_lock lock(mutex_);
    commands_.push_back(std::move(command));
    has_commands_ = true;
    wake();
  }

  bool is_paused() const { return state_ == State::Paused; }
  bool is_stopped() const { return state_ == State::Stopped; }
  bool is_detached() const { return is_detached_; }
  /// By `stop`, and not only by `detach`.
  bool is_stop_wanted() const { return is_stop_wanted_; }

  // For the training thread alone:

  /// Whether it should get to the end of its step and `serve`.
  bool is_called() const { return has_commands_ && !serving_; }

  /// No pause holds `obey` up.
  template <class Obey>
  void serve(const Obey& obey) {
    std::unique_lock lock(mutex_);
    const std::vector<Command> commands = std::exchange(commands_, {});
    has_commands_ = false;
    lock.unlock();
    serving_ = true;
    for (const Command& command : commands) obey(command);
    serving_ = false;
  }

  /// Waits out a pause. False once stopped.
  bool proceed() {
    for (int seen = wakeups_; is_paused() && !has_commands_ && !serving_; seen = wakeups_) {
      const auto start = clock_.now();
      wakeups_.wait(seen);
      paused_ += clock_.now() - start;
    }
    return !is_stopped();
  }

  /// A clock that stands still during pauses, and while the process is suspended.
  Clock::time_point now() const { return clock_.now() - paused_; }

  double milliseconds_since(Clock::time_point start) const {
    return std::chrono::duration<double, std::milli>(now() - start).count();
  }

 private:
  enum class State : std::uint8_t { Going, Paused, Stopped };

  void change(State from, State to) {
    if (state_.compare_exchange_strong(from, to)) wake();
  }

  void end() {
    state_ = State::Stopped;
    wake();
  }

  void wake() {
    ++wakeups_;
    wakeups_.notify_all();
  }

  std::atomic<State> state_ = State::Going;
  std::atomic<int> wakeups_ = 0;
  std::atomic<bool> has_commands_ = false;
  std::atomic<bool> is_detached_ = false;
  std::atomic<bool> is_stop_wanted_ = false;
  std::mutex mutex_;
  std::vector<Command> commands_;
  bool serving_ = false;
  Clock::duration paused_{};
  mutable AwakeClock clock_;
};

}  // namespace mantissa
