#include "core/remote/server.hpp"

#include <fmt/core.h>

#include "core/base/machine.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/planner/gpus.hpp"

namespace mantissa::remote {
namespace {

using namespace std::chrono_literals;

/// Writes whole lines, and an empty one now and then, which tells a slow reply from a dead link.
class LineWriter {
 public:
  /// False if the client has gone.
  bool write(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    return std::fwrite(line.data(), 1, line.size(), stdout) == line.size() &&
           std::fflush(stdout) == 0;
  }

 private:
  void beat(const std::stop_token& stop) {
    std::mutex unused;
    std::unique_lock lock(unused);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, stop, 2s, [&] { return stop.stop_requested(); })) write("\n");
  }

  std::mutex mutex_;
  std::jthread thread_{[this](const std::stop_token& stop) { beat(stop); }};
};

}  // namespace

Server::Server(std::filesystem::path folder)
    : folder_(std::move(folder)), store_(folder_ / "files") {}

Reply Server::answer(std::string_view line) {
  Request request;
  try {
    request = decode<Request>(line);
  } catch (const InputError& error) {
    return {Failure{fmt::format("The request cannot be read: {}. Install the same build of "
                                "Mantissa on both machines.",
                                error.what()),
                    true}};
  }
  try {
    return reply_to(request);
  } catch (const std::exception&) {
    return {Failure::of_current_exception()};
  }
}

Reply Server::reply_to(const Request& request) {
  Reply reply;
  if (request.offer) {
    for (const Content& content : *request.offer)
      reply.received.push_back(store_.received(content));
  } else if (request.put) {
    for (const Content& content : *request.put) store_.put(content);
  } else if (request.place) {
    reply.path = store_.place(*request.place);
  } else if (request.start) {
    reply = start(*request.start);
  } else if (request.poll) {
    reply = query_ ? poll_query(*query_, *request.poll) : poll_job(*request.poll);
  } else if (request.discard && job_) {
    job_->discard();
  } else {
    throw InputError("The request asks for nothing. Send offer, put, place, start or poll.");
  }
  return reply;
}

Reply Server::start(const Start& start) {
  query_.reset();
  job_.reset();
  sent_revision_.reset();
  JobRequest job = start.job;
  if (!job.folder.empty())
    job.folder = std::filesystem::weakly_canonical(folder_ / "runs") / job.folder;
  if (fills_folder(job.kind)) {
    const DetachedJob detached(job.folder);
    try {
      detached.start(start);
    } catch (const std::exception&) {
      detached.discard();
      throw;
    }
    job_ = detached;
    source_.emplace(job.folder, start);
  } else {
    use_clients_gpus(start.gpus);
    query_.emplace(job, control_.emplace());
  }
  return {.path = job.folder};
}

Reply Server::poll_query(JobHost& query, const Poll& poll) {
  Reply reply;
  for (const Order& order : poll.orders) query.obey(order);
  query.wait_for_end(100ms);
  add_state(query.state(), reply);
  return reply;
}

Reply Server::poll_job(const Poll& poll) {
  using Clock = std::chrono::steady_clock;
  if (!job_ || !source_) throw InputError("There is no job to poll. Start one first.");
  job_->send(poll.orders);
  std::this_thread::sleep_until(next_look_);
  const Clock::time_point start = Clock::now();
  // The state is read first, so that the files are at least as new.
  SavedJob job = job_->state();
  MirrorSource::Changes changes = source_->next(poll.bulk_bytes, job.status.has_ended);
  // Looking through a large sweep must not take a core from it.
  const Clock::time_point end = Clock::now();
  if (changes.has_all_small_files && changes.bytes_left == 0)
    next_look_ = end + std::min<Clock::duration>(20 * (end - start), 2s);
  Reply reply{.pieces = std::move(changes.pieces), .bytes_left = changes.bytes_left};
  if (changes.has_all_small_files) add_state(std::move(job), reply);
  return reply;
}

void Server::add_state(SavedJob job, Reply& reply) {
  reply.status = std::move(job.status);
  if (std::exchange(sent_revision_, job.report.revision) != job.report.revision)
    reply.report = std::move(job.report);
}

void serve() {
  if (data_folder().empty())
    throw InputError("There is no place for the runs. Set HOME or XDG_DATA_HOME.");
  survive_broken_pipe();
  Server server(data_folder());
  LineWriter writer;
  // A login's banner may lack its last line end.
  bool is_heard = writer.write("\n" + encode(Greeting{}));
  std::string input;
  for (std::size_t searched = 0; is_heard;) {
    const std::size_t end = input.find('\n', searched);
    if (end != std::string::npos) {
      const std::string_view line = trimmed(std::string_view(input).substr(0, end));
      if (!line.empty()) is_heard = writer.write(encode(server.answer(line)));
      input.erase(0, end + 1);
      searched = 0;
      continue;
    }
    searched = input.size();
    if (std::ssize(input) > max_message_bytes) {
      const Reply refusal = server.answer(input);
      writer.write(encode(refusal));
      refusal.failure.value_or(Failure{}).raise();
    }
    if (!read_standard_input(input, 10min)) return;
  }
}

}  // namespace mantissa::remote
