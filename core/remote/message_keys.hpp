// The JSON keys of the messages.
#pragma once

#include "core/remote/job_keys.hpp"
#include "core/remote/messages.hpp"

namespace mantissa {

inline Names names_of(Command::Kind /*tag*/) {
  return {"step_to", "lr", "loss_scale", "fork"};
}

namespace remote {

inline Names names_of(Order::Kind /*tag*/) {
  return {"pause", "resume", "stop", "steer"};
}
inline Names names_of(FilePiece::Kind /*tag*/) {
  return {"lines", "part", "last_part", "copy", "removal"};
}

}  // namespace remote
}  // namespace mantissa

namespace mantissa::json {

void fields(Is<remote::Greeting> auto& greeting, const auto& visit) {
  visit("mantissa", greeting.version);
  visit("protocol", greeting.protocol);
}

void fields(Is<remote::Content> auto& content, const auto& visit) {
  visit("sha256", content.sha256);
  visit("bytes", content.bytes);
  visit("offset", content.offset);
  converted("data", content.data, visit, to_base64, from_base64);
}

void fields(Is<remote::Tree::Entry> auto& entry, const auto& visit) {
  path_field("path", entry.path, visit);
  visit("sha256", entry.sha256);
}

void fields(Is<remote::Tree> auto& tree, const auto& visit) {
  visit("id", tree.id);
  visit("entries", tree.entries);
  visit("is_complete", tree.is_complete);
}

void fields(Is<remote::HeldFile> auto& file, const auto& visit) {
  path_field("path", file.path, visit);
  visit("bytes", file.bytes);
  visit("written_ns", file.written_ns);
  visit("checksum", file.checksum);
  visit("is_whole", file.is_whole);
}

void fields(Is<remote::Start> auto& start, const auto& visit) {
  visit("id", start.id);
  visit("job", start.job);
  visit("held", start.held);
  each_converted("foreign_names", start.foreign_names, visit, stored_path, path_from_stored);
  each_converted("taken_names", start.taken_names, visit, stored_path, path_from_stored);
  visit("gpus", start.gpus);
}

void fields(Is<Command> auto& command, const auto& visit) {
  visit("kind", command.kind);
  visit("run", command.run);
  visit("value", command.value);
  visit("recipe", command.recipe);
}

void fields(Is<remote::Order> auto& order, const auto& visit) {
  visit("id", order.id);
  visit("kind", order.kind);
  visit("command", order.command);
}

void fields(Is<remote::Poll> auto& poll, const auto& visit) {
  visit("orders", poll.orders);
  visit("bulk_bytes", poll.bulk_bytes);
}

void fields(Is<remote::Request> auto& request, const auto& visit) {
  visit("offer", request.offer);
  visit("put", request.put);
  visit("place", request.place);
  visit("start", request.start);
  visit("poll", request.poll);
  visit("discard", request.discard);
}

void fields(Is<remote::Failure> auto& failure, const auto& visit) {
  visit("message", failure.message);
  visit("is_input_error", failure.is_input_error);
}

void fields(Is<Progress> auto& progress, const auto& visit) {
  visit("steps_done", progress.steps_done);
  visit("steps_total", progress.steps_total);
  visit("seconds_left", progress.seconds_left);
  visit("evaluating", progress.evaluating);
  visit("stage", progress.stage);
  visit("note", progress.note);
}

void fields(Is<remote::JobStatus::Run> auto& run, const auto& visit) {
  visit("name", run.name);
  visit("summary", run.summary);
  visit("refusal", run.refusal);
}

void fields(Is<remote::JobStatus> auto& status, const auto& visit) {
  visit("progress", status.progress);
  visit("runs", status.runs);
  visit("is_paused", status.is_paused);
  visit("has_ended", status.has_ended);
  visit("is_done", status.is_done);
  visit("failure", status.failure);
}

void fields(Is<remote::JobReport::CellOutlook> auto& cell, const auto& visit) {
  visit("skip_reason", cell.skip_reason);
  visit("seconds", cell.seconds);
}

void fields(Is<remote::JobReport> auto& report, const auto& visit) {
  visit("revision", report.revision);
  visit("runs", report.runs);
  visit("notices", report.notices);
  visit("cells", report.cells);
  visit("answer", report.answer);
}

void fields(Is<remote::FilePiece> auto& piece, const auto& visit) {
  path_field("path", piece.path, visit);
  visit("kind", piece.kind);
  visit("offset", piece.offset);
  visit("written_ns", piece.written_ns);
  converted("data", piece.data, visit, to_base64, from_base64);
}

void fields(Is<remote::Reply> auto& reply, const auto& visit) {
  visit("failure", reply.failure);
  visit("received", reply.received);
  path_field("path", reply.path, visit);
  visit("pieces", reply.pieces);
  visit("bytes_left", reply.bytes_left);
  visit("status", reply.status);
  visit("report", reply.report);
}

void fields(Is<remote::SavedJob> auto& job, const auto& visit) {
  visit("id", job.id);
  visit("lock_host", job.lock_host);
  visit("status", job.status);
  visit("report", job.report);
}

}  // namespace mantissa::json
