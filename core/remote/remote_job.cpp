#include "core/remote/remote_job.hpp"

#include <fmt/core.h>

#include <thread>

#include "core/base/text.hpp"
#include "core/planner/gpus.hpp"
#include "core/remote/job_inputs.hpp"
#include "core/remote/job_relay.hpp"
#include "core/remote/mirror.hpp"

namespace mantissa::remote {
namespace {

using namespace std::chrono_literals;

class RemoteJob {
 public:
  RemoteJob(Machine machine, const JobRequest& request, Control& control, Observer& observer)
      : machine_(std::move(machine)),
        request_(request),
        control_(control),
        observer_(observer),
        inputs_{machine_},
        relay_(request, observer) {
    ssh_command(machine_);  // A bad name is refused before a folder is made.
    if (fills_folder(request.kind)) mirror_.emplace(request.folder, machine_, request.kind);
  }

  JobResult run() {
    JobStatus status;
    try {
      status = follow_to_end();
    } catch (const std::exception& error) {
      relay_.end();
      if (!may_have_started_) throw;
      const bool has_stop = is_stop_ordered_ && orders_.empty();
      throw std::runtime_error(
          fmt::format("{} The job on {} is {}, and nothing is lost. To attach again, open {} in "
                      "the window, or give it to mantissa-cli resume.",
                      error.what(), machine_.host, has_stop ? "stopping" : "not stopped by this",
                      mirror_folder().string()));
    }
    if (mirror_) end_mirror(*mirror_);
    if (link_) Link::keep(std::move(link_));
    return relay_.result(status, mirror_folder(), paths());
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path mirror_folder() const { return mirror_ ? mirror_->folder() : ""; }
  const PathMap& paths() const { return mirror_ && sent_job_ ? mirror_->paths() : inputs_; }
  void say(const std::string& stage) { observer_.progressed({.stage = stage}); }

  /// A stop must reach a job that has started. Anything else is simply left.
  bool is_unwanted() const {
    return control_.is_detached() || (control_.is_stopped() && !may_have_started_);
  }

  /// A reply that is on its way is worth a moment, as it saves the link for the next job.
  bool goes_on() {
    if (!is_unwanted()) return true;
    if (!unwanted_since_) unwanted_since_ = Clock::now();
    return link_ && Clock::now() - *unwanted_since_ < 500ms;
  }

  JobStatus follow_to_end() {
    for (;;) {
      try {
        if (!has_connected_) say("connecting to " + machine_.host);
        link_ = Link::open(machine_, [this] { return goes_on(); });
        has_connected_ = true;
        start();
        return poll_to_end();
      } catch (const Garbled&) {
        if (!waits_to_retry(false)) throw;
      } catch (const LinkLost&) {
        if (!waits_to_retry(request_.is_patient)) throw;
      } catch (const UnknownHost&) {
        if (!has_connected_ || !waits_to_retry(request_.is_patient)) throw;
      } catch (const Unreachable&) {
        if (!has_connected_ || !waits_to_retry(request_.is_patient)) throw;
      }
    }
  }

  bool waits_to_retry(bool is_patient) {
    link_.reset();
    Link::close_idle();
    // A stop gets a few tries, so that one lost connection does not leave the job training.
    if (control_.is_stopped() && !std::exchange(is_retrying_stop_, true)) failures_ = 0;
    const bool is_training = has_connected_ && mirror_ && !control_.is_stopped();
    const bool is_endless = is_training && is_patient && has_started_;
    if (is_unwanted() || (++failures_ > (is_training ? 8 : 3) && !is_endless)) return false;
    observer_.progressed(
        {.stage = fmt::format("the connection to {} is lost; trying again", machine_.host),
         .note = is_following_
                     ? fmt::format("The connection to {} broke. Mantissa tries to connect again.",
                                   machine_.host)
                     : ""});
    const Clock::time_point end = Clock::now() + 125ms * (1 << std::min(failures_ - 1, 6));
    const bool was_stopped = control_.is_stopped();
    while (Clock::now() < end && !is_unwanted() && control_.is_stopped() == was_stopped)
      std::this_thread::sleep_for(20ms);
    return !is_unwanted();
  }

  Reply ask(const Request& request) {
    Reply reply = link_->ask(request, [this] { return goes_on(); });
    if (reply.failure) raise_from(*reply.failure, paths());
    if (request.put) failures_ = 0;
    return reply;
  }

  JobRequest send_inputs() {
    const Indexing indexing{.watch = [this](const std::string& stage) {
      if (is_unwanted()) {
        throw Abandoned("Sending the files was stopped. What has arrived on " + machine_.host +
                        " is kept for the next start.");
      }
      say(stage);
      return true;
    }};
    const Ask asks = [this](const Request& request) { return ask(request); };
    if (mirror_ && request_.kind == JobKind::Resume)
      restore_inputs(mirror_->paths(), asks, indexing);
    return with_inputs_sent(request_, inputs_, asks, indexing);
  }

  void start() {
    const JobRequest& job = sent_job_ ? *sent_job_ : sent_job_.emplace(send_inputs());
    if (is_unwanted()) throw Abandoned("The job was stopped before it had started.");
    Start start{.id = id_, .job = job, .gpus = user_gpus_text()};
    // Otherwise a job that has ended meanwhile could be started again.
    if (has_started_) start.job.kind = JobKind::Attach;
    for (std::filesystem::path& run : start.job.folders) run = run.filename();
    if (!mirror_) {
      const std::optional<MirrorRecord> record = read_mirror_record(request_.folder);
      start.job.folder = record && record->machine.host == machine_.host ? record->folder : "";
      ask({.start = std::move(start)});
      return;
    }
    mirror_->prepare(start, inputs_);
    const bool is_first_try = !std::exchange(may_have_started_, true);
    const Reply reply = link_->ask({.start = std::move(start)}, [this] { return goes_on(); });
    if (reply.failure && is_first_try) {
      may_have_started_ = false;
      mirror_->take_back_job();
    }
    if (reply.failure) raise_from(*reply.failure, paths());
    mirror_->set_folder_there(reply.path);
    has_started_ = true;
  }

  JobStatus poll_to_end() {
    for (PayloadSize bulk;;) {
      const Clock::time_point start = Clock::now();
      gather_orders();
      Reply reply = ask({.poll = Poll{orders_, bulk.bytes()}});
      orders_.clear();
      if (reply.bytes_left > 0) bulk.note(Clock::now() - start);
      if (mirror_) mirror_->apply(reply.pieces);
      failures_ = 0;
      const Clock::time_point received = Clock::now();
      relay_.relay(reply, mirror_folder(), paths());
      if (!reply.status) continue;
      if (!std::exchange(is_following_, true)) take_over_pause(reply.status->is_paused);
      if (reply.status->has_ended && reply.bytes_left == 0) return std::move(*reply.status);
      if (reply.status->has_ended)
        say(fmt::format("copying the weights, {} left", bytes_text(reply.bytes_left)));
      if (!mirror_ && is_stop_ordered_) return {.has_ended = true};
      if (mirror_ && control_.is_detached() && is_stop_ordered_ == control_.is_stop_wanted())
        throw Abandoned("The connection is closed.");
      if (mirror_ && reply.bytes_left == 0) rest_after_look(received, control_);
    }
  }

  /// One that an earlier client has left. Anything but attaching ends it.
  void take_over_pause(bool is_paused) {
    if (!is_paused) return;
    is_paused_ = true;
    if (request_.kind == JobKind::Attach) control_.pause();
  }

  /// They are repeated until a reply shows that the server has them.
  void gather_orders() {
    const auto order = [this](Order::Kind kind, std::optional<Command> command = {}) {
      orders_.push_back({random_id(), kind, std::move(command)});
    };
    if (control_.is_stopped()) {
      const bool is_left_going = mirror_ && !control_.is_stop_wanted();
      if (!is_left_going && !std::exchange(is_stop_ordered_, true)) order(Order::Kind::Stop);
      return;
    }
    if (const bool is_paused = control_.is_paused();
        std::exchange(is_paused_, is_paused) != is_paused)
      order(is_paused ? Order::Kind::Pause : Order::Kind::Resume);
    control_.serve(
        [&](const Command& command) { order(Order::Kind::Steer, relay_.translated(command)); });
  }

  void end_mirror(Mirror& mirror) {
    mirror.end_job();
    if (!mirror.is_empty()) return;
    try {
      ask({.discard = true});
    } catch (const std::exception&) {
      link_.reset();  // Only an empty folder stays there.
    }
  }

  Machine machine_;
  const JobRequest& request_;
  Control& control_;
  Observer& observer_;
  std::string id_ = random_id();
  PathMap inputs_;
  std::optional<JobRequest> sent_job_;
  std::optional<Mirror> mirror_;
  JobRelay relay_;
  std::unique_ptr<Link> link_;
  std::vector<Order> orders_;
  std::optional<Clock::time_point> unwanted_since_;
  int failures_ = 0;  ///< Since anything was last achieved.
  bool is_retrying_stop_ = false;
  bool has_connected_ = false;
  bool may_have_started_ = false;  ///< Of a job that fills a folder.
  bool has_started_ = false;
  bool is_following_ = false;
  bool is_paused_ = false;
  bool is_stop_ordered_ = false;
};

}  // namespace

JobResult perform_on(const Machine& machine, const JobRequest& request, Control& control,
                     Observer& observer) {
  return RemoteJob(machine, request, control, observer).run();
}

}  // namespace mantissa::remote
