// One connection to a server. It never waits for long without asking whether to go on.
#pragma once

#include "core/remote/messages.hpp"
#include "core/remote/ssh.hpp"

namespace mantissa::remote {

/// Its user has stopped waiting. The link is of no more use.
class Abandoned : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A reply could not be read. If that happens again and again, waiting will not help.
class Garbled : public LinkLost {
 public:
  using LinkLost::LinkLost;
};

/// All here throw `LinkLost` and `Abandoned`.
class Link {
 public:
  using GoesOn = std::function<bool()>;

  /// An idle one to that machine, since logging in takes time, or else a new one. Throws
  /// `InputError` with the cause and the remedy.
  static std::unique_ptr<Link> open(const Machine& machine, const GoesOn& goes_on);
  /// For the next `open`. It must not be waiting for a reply.
  static void keep(std::unique_ptr<Link> link);
  static void close_idle();

  Link(Machine machine, const GoesOn& goes_on);

  /// A reply's failure is the caller's to throw.
  Reply ask(const Request& request, const GoesOn& goes_on);

 private:
  /// Empty once ssh has ended, or has been silent for too long.
  std::optional<std::string> next_line(std::chrono::seconds max_silence, const GoesOn& goes_on);
  int wait_for_exit();
  [[noreturn]] void fail_to_greet();
  void check_version(std::string_view greeting) const;

  Machine machine_;
  ChildProcess ssh_;
  std::chrono::system_clock::time_point idle_since_;
};

/// How many bytes of files to put in a message, so that it takes a fraction of a second.
class PayloadSize {
 public:
  Index bytes() const { return bytes_; }
  /// After a message of that size and its reply.
  void note(std::chrono::steady_clock::duration taken);

 private:
  static constexpr Index min_bytes = Index{32} << 10;

  Index bytes_ = min_bytes;
  std::chrono::steady_clock::duration shortest_ = std::chrono::hours(1);
};

}  // namespace mantissa::remote
