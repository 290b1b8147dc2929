#include "core/remote/messages.hpp"

#include <random>

#include "core/base/digest.hpp"
#include "core/remote/bounded_json.hpp"
#include "core/remote/message_keys.hpp"
#include "core/runs/json_fields.hpp"

namespace mantissa::remote {
namespace {

void expect(bool holds, const char* fault) {
  if (!holds) throw InputError(fault);
}

bool is_offset(Index offset) {
  return offset >= 0 && offset < Index{1} << 60;
}

// What each message's reader takes for granted:

void check(const Greeting& /*greeting*/) {}

void check(const Order& order) {
  expect(order.command.has_value() == (order.kind == Order::Kind::Steer),
         "an order to steer, and no other, needs a command");
}

void check(const Start& start) {
  const JobRequest& job = start.job;
  expect(job.folder.empty() ? !fills_folder(job.kind) : is_plain_name(job.folder.native()),
         "a job's folder is no plain name");
  for (const std::filesystem::path& run : job.folders)
    expect(is_plain_name(run.native()), "a run's folder is no plain name");
  expect(std::ranges::all_of(start.taken_names, is_plain_name), "a taken name is no plain name");
  expect(job.shard.count >= 1 && job.shard.number >= 0 && job.shard.number <= job.shard.count,
         "there is no such shard");
  for (const HeldFile& file : start.held)
    expect(is_inner_path(file.path) && is_offset(file.bytes), "a held file is out of bounds");
}

void check(const Request& request) {
  for (const auto* contents : {&request.offer, &request.put}) {
    if (!*contents) continue;
    for (const Content& content : **contents)
      expect(is_sha256(content.sha256) && is_offset(content.bytes) && is_offset(content.offset),
             "a file has no SHA-256, or is out of bounds");
  }
  if (const std::optional<Tree>& tree = request.place) {
    expect(is_sha256(tree->id), "a tree has no SHA-256");
    for (const auto& [path, sha256] : tree->entries)
      expect(is_inner_path(path) && (sha256.empty() || is_sha256(sha256)),
             "a tree's entry leads out of it");
  }
  if (request.start) check(*request.start);
  if (!request.poll) return;
  for (const Order& order : request.poll->orders) check(order);
}

void check(const Answer& answer) {
  expect(!answer.plan || (!answer.plan->recipes.empty() && answer.plan->input.size() >= 2),
         "a plan has no recipe or no input");
  for (const DataPreview::Class& pictured : answer.preview.value_or(DataPreview{}).classes) {
    for (const std::string& image : pictured.images)
      expect(std::ssize(image) >= DataPreview::side * DataPreview::side, "an image is too small");
  }
}

void check(const JobStatus& status) {
  for (const JobStatus::Run& run : status.runs)
    expect(is_plain_name(run.name), "a run's name leads out of the folder");
}

void check(const JobReport& report) {
  expect(std::ranges::all_of(report.runs, is_plain_name), "a run's name leads out of the folder");
  if (report.answer) check(*report.answer);
}

void check(const Reply& reply) {
  for (const FilePiece& piece : reply.pieces) {
    expect(is_inner_path(piece.path) &&
               (piece.kind != FilePiece::Kind::Copy || is_inner_path(piece.data)),
           "a file's name leads out of the folder");
    expect(is_offset(piece.offset), "a part of a file is out of bounds");
  }
  if (reply.status) check(*reply.status);
  if (reply.report) check(*reply.report);
}

void check(const SavedJob& job) {
  check(job.status);
  check(job.report);
}

}  // namespace

template <class Message>
std::string encode(const Message& message) {
  return json::text_of(json::written(message), -1);
}

template <class Message>
Message decode(std::string_view line) {
  Message message;
  try {
    // A setting that this side does not know must not be dropped unseen.
    json::read_into(parse_bounded(line), message, json::Author::Person);
  } catch (const json::Json::exception& error) {
    throw InputError(std::string(json::fault_of(error)));
  }
  check(message);
  return message;
}

template std::string encode(const Greeting&);
template std::string encode(const Request&);
template std::string encode(const Reply&);
template std::string encode(const Start&);
template std::string encode(const Order&);
template std::string encode(const SavedJob&);
template Greeting decode(std::string_view);
template Request decode(std::string_view);
template Reply decode(std::string_view);
template Start decode(std::string_view);
template Order decode(std::string_view);
template SavedJob decode(std::string_view);

Failure Failure::of_current_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return {"The memory ran out. Use less data or a smaller batch, or free some."};
  } catch (const InputError& error) {
    return {error.what(), true};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

void Failure::raise() const {
  if (is_input_error) throw InputError(message);
  throw std::runtime_error(message);
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '.' && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

bool is_inner_path(std::string_view path) {
  return !path.empty() && std::ranges::all_of(split(path, '/'), is_plain_name);
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace mantissa::remote
