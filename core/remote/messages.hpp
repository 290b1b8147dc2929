// What a client and `mantissa-cli serve` say to each other: a line of JSON for each request, and
// one for its reply. docs/architecture.md has the order of them.
#pragma once

#include "core/base/error.hpp"
#include "core/jobs/answer.hpp"
#include "core/jobs/job_request.hpp"
#include "core/runs/progress.hpp"
#include "core/train/control.hpp"

namespace mantissa::remote {

inline constexpr Index protocol_version = 2;
inline constexpr Index max_message_bytes = 16 * mebibyte;
/// Of the files in one message, which Base64 makes a third larger.
inline constexpr Index max_payload_bytes = 8 * mebibyte;
/// What a file costs in a message besides its content and its name.
inline constexpr Index piece_overhead = 256;

/// The server's first line. Whatever a login prints before it is passed over.
struct Greeting {
  std::string version = MANTISSA_VERSION;
  Index protocol = protocol_version;
};

/// A file that is sent to the server. `data` is the part of it from `offset` on.
struct Content {
  std::string sha256;
  Index bytes = 0;
  Index offset = 0;
  std::string data;
};

/// Puts such files under their names. `id` is the hash of all their names and contents.
struct Tree {
  struct Entry {
    std::string path;
    std::string sha256;  ///< Empty for a folder.
  };

  std::string id;
  std::vector<Entry> entries;
  bool is_complete = false;  ///< These are its last entries.
};

/// A file of the mirror, as far as it has come.
struct HeldFile {
  std::string path;
  Index bytes = 0;
  Index written_ns = 0;  ///< On the server.
  Index checksum = 0;    ///< Of the last bytes, for a file that grows by lines.
  bool is_whole = true;
};

struct Start {
  std::string id;  ///< A job is started once, however often a broken connection repeats this.
  JobRequest job;  ///< Its folders are names.
  std::vector<HeldFile> held;
  std::vector<std::string> foreign_names;  ///< In the mirror, but not from this server.
  std::vector<std::string> taken_names;    ///< In the mirror, which new runs must not get.
  std::string gpus;                        ///< The text of the user's own catalogue.
};

struct Order {
  enum class Kind : std::uint8_t { Pause, Resume, Stop, Steer };

  std::string id;  ///< It is obeyed once.
  Kind kind = Kind::Stop;
  std::optional<Command> command;
};

struct Poll {
  std::vector<Order> orders;
  Index bulk_bytes = 0;  ///< How much of the large files the reply may hold.
};

/// One of these is set.
struct Request {
  std::optional<std::vector<Content>> offer;  ///< Without data, to ask how much of each is there.
  std::optional<std::vector<Content>> put;
  std::optional<Tree> place;  ///< With no entries, it only asks whether the tree is there.
  std::optional<Start> start;
  std::optional<Poll> poll;
  std::optional<bool> discard;  ///< The job's folder, if the job saved nothing.
};

struct Failure {
  std::string message;
  bool is_input_error = false;

  static Failure of_current_exception();
  [[noreturn]] void raise() const;
};

/// What changes with each turn of a job.
struct JobStatus {
  /// One that has not ended, or could not be saved.
  struct Run {
    std::string name;
    std::optional<RunSummary> summary;
    std::string refusal;
  };

  Progress progress;
  std::vector<Run> runs;
  bool is_paused = false;
  bool has_ended = false;
  bool is_done = false;
  std::optional<Failure> failure;
};

/// What changes seldom, and is sent only then. It holds all that has happened, so that it can be
/// missed or repeated without harm.
struct JobReport {
  struct CellOutlook {
    std::string skip_reason;
    double seconds = 0;
  };

  Index revision = 0;
  std::vector<std::string> runs;  ///< Their folders' names, by the numbers that commands use.
  std::vector<std::string> notices;
  std::optional<std::vector<CellOutlook>> cells;
  std::optional<Answer> answer;
};

struct FilePiece {
  enum class Kind : std::uint8_t {
    Lines,  ///< They are appended, or at offset zero, replace the file.
    Part,
    LastPart,
    Copy,  ///< Of the file that `data` names.
    Removal
  };

  std::string path;
  Kind kind = Kind::LastPart;
  Index offset = 0;
  Index written_ns = 0;
  std::string data;
};

struct Reply {
  std::optional<Failure> failure;
  std::vector<Index> received;  ///< For each offered file, or -1 if it is whole.
  std::string path;             ///< Of the tree if it is there, or of the job's folder.
  std::vector<FilePiece> pieces;
  Index bytes_left = 0;             ///< Of the large files.
  std::optional<JobStatus> status;  ///< Only once the small files are at least as new as it is.
  std::optional<JobReport> report;
};

/// What a job that goes on by itself keeps in its folder.
struct SavedJob {
  std::string id;
  std::string lock_host;  ///< The machine on which its lock is sure to show, if any.
  JobStatus status;
  JobReport report;
};

/// For the types above that stand alone. The text is one line, with its end.
template <class Message>
std::string encode(const Message& message);

/// Throws `InputError`, with a clause, for anything but such a message within the limits.
template <class Message>
Message decode(std::string_view line);

/// Whether it can only name something inside a folder: it is relative, with no hidden part.
bool is_inner_path(std::string_view path);
bool is_plain_name(std::string_view name);

std::string random_id();

}  // namespace mantissa::remote
