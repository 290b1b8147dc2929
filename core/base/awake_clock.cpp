#include "core/base/awake_clock.hpp"

namespace mantissa {
namespace {

constexpr std::chrono::milliseconds reading_interval{25};
/// Well over the 100 ms for which a container's CPU quota may hold every thread up.
constexpr std::chrono::milliseconds shortest_suspension{250};

}  // namespace

AwakeClock::Clock::time_point AwakeClock::now() {
  const std::scoped_lock lock(mutex_);
  if (!reader_.joinable()) {
    last_reading_ = Clock::now();
    reader_ = std::jthread([this](const std::stop_token& stop) { keep_reading(stop); });
  }
  return read();
}

AwakeClock::Clock::time_point AwakeClock::read() {
  const Clock::time_point reading = Clock::now();
  const Clock::duration gap = reading - last_reading_;
  if (gap > shortest_suspension) suspended_ += gap;
  last_reading_ = reading;
  return reading - suspended_;
}

void AwakeClock::keep_reading(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!sleep_.wait_for(lock, stop, reading_interval, [&] { return stop.stop_requested(); }))
    read();
}

}  // namespace mantissa
