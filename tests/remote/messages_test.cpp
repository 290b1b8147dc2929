// What a server may send, and what it may be sent.
#include "core/remote/mirror.hpp"
#include "core/remote/result_files.hpp"
#include "core/remote/server.hpp"
#include "core/runs/run_json.hpp"
#include "tests/fuzz/parsers.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

using remote::FilePiece;
using remote::Reply;

/// As it would come over a link.
void receive(remote::Mirror& mirror, const FilePiece& piece) {
  mirror.apply(remote::decode<Reply>(remote::encode(Reply{.pieces = {piece}})).pieces);
}

TEST(Messages, AServerWritesOnlyRunFilesAndOnlyUnderNamesOfItsOwn) {
  const TempFolder folder;
  put_file(folder / "outside/metrics.csv", "mine");
  put_file(folder / "mirror/own/metrics.csv", "mine");
  put_file(folder / "mirror/own/weights.safetensors", "mine");
  fs::create_directory_symlink(folder / "outside", folder / "mirror/link");
  fs::create_symlink(folder / "outside/absent", folder / "mirror/sweep.json");
  remote::Mirror mirror(folder / "mirror", {"box"}, JobKind::Comparison);
  for (const std::string& path : std::vector<std::string>{
           "../outside/metrics.csv", folder / "outside/metrics.csv", "a/../../outside/metrics.csv",
           "../caf\xE9/metrics.csv", "link/metrics.csv", "own/metrics.csv", "sweep.json",
           "remote.json", "remote.json/run.json", ".ssh/run.json", "Makefile", "a/b/run.json",
           "a/x.sh", "slurm.json", "", "a//run.json", std::string("a\0/run.json", 11)}) {
    for (const auto kind :
         {FilePiece::Kind::Lines, FilePiece::Kind::LastPart, FilePiece::Kind::Removal})
      EXPECT_ANY_THROW(receive(mirror, {path, kind, 0, 0, "theirs\n"})) << path;
  }
  for (const char* source : {"../outside/metrics.csv", "own/weights.safetensors"})
    EXPECT_ANY_THROW(receive(mirror, {"new/model.pt2", FilePiece::Kind::Copy, 0, 0, source}));
  EXPECT_THAT(remote::names_in(folder / "outside"), ElementsAre("metrics.csv"));
  EXPECT_THAT(remote::names_in(folder / "mirror"), ElementsAre("link", "own", "sweep.json"));
  EXPECT_EQ(
      read_file(folder / "outside/metrics.csv") + read_file(folder / "mirror/own/metrics.csv"),
      "minemine");

  receive(mirror, {"new/metrics.csv", FilePiece::Kind::Lines, 0, 0, "theirs\n"});
  EXPECT_ANY_THROW(
      receive(mirror, {"new/metrics.csv", FilePiece::Kind::Lines, Index{1} << 40, 0, "x\n"}));
  EXPECT_ANY_THROW(receive(mirror, {"new/metrics.csv", FilePiece::Kind::Removal}));
  EXPECT_EQ(read_file(folder / "mirror/new/metrics.csv"), "theirs\n");
}

TEST(Messages, AServerCannotMakeARunNameAFileOfThisMachine) {
  const remote::PathMap paths{{"box"}, {{"/store/1/data", "/home/me/data"}}};
  const auto mirrored = [&](const Settings& settings) {
    const TempFolder folder;
    write_file(folder / run_file,
               paths.json_here(run_to_json({.settings = settings}), folder.path()));
    return read_run_json(folder / run_file).settings;
  };
  const auto here = [&](const std::string& weights) {
    return mirrored({.weights = weights}).weights;
  };
  EXPECT_TRUE(mirrored({.cache_folder = "/home/me", .remote = "other", .remote_command = "rm"}) ==
              Settings{.remote = "box"});
  EXPECT_EQ(here("/store/1/data/w"), "/home/me/data/w");
  EXPECT_EQ(here("/home/me/.ssh/id"), "box:/home/me/.ssh/id");
  EXPECT_EQ(here("/store/1/data/../.ssh/id"), "box:/store/1/data/../.ssh/id");
}

TEST(Messages, OnesThatWouldTakeLongToBuildAreRefused) {
  std::string keys = "{";
  for (int key = 0; key < 100'000; ++key) keys += "\"" + std::to_string(key) + "\":0,";
  std::string values = R"({"received":[)";
  for (int value = 0; value < 1'100'000; ++value) values += "0,";
  for (const std::string& line :
       {keys + R"("":0})", values + "0]}", R"({"path":)" + std::string(1'000'000, '[')})
    EXPECT_THAT(refusal_of([&] { remote::decode<Reply>(line); }), HasSubstr("too many values"));
}

TEST(Messages, TheServerAnswersABadRequestAndGoesOn) {
  const TempFolder folder;
  remote::Server server(folder.path());
  const auto failure = [&](std::string_view line) {
    return server.answer(line).failure.value_or(remote::Failure{}).message;
  };
  EXPECT_THAT(failure("hello"), HasSubstr("not JSON"));
  EXPECT_THAT(failure("{}"), HasSubstr("asks for nothing"));
  EXPECT_THAT(failure(R"({"poll":{}})"), HasSubstr("no job"));
  EXPECT_THAT(failure(R"({"start":{"job":{"folder":"../up"}}})"), HasSubstr("no plain name"));
  EXPECT_THAT(failure(R"({"start":{"job":{"experiment":{"settings":{"newer":1}}}}})"),
              HasSubstr("no key \"newer\""));
  EXPECT_THAT(failure(R"({"put":[{"sha256":"../x"}]})"), HasSubstr("SHA-256"));
  EXPECT_EQ(failure(R"({"start":{"job":{"kind":"devices"}}})"), "");
  Reply reply;
  while (!reply.report || !reply.report->answer) reply = server.answer(R"({"poll":{}})");
  EXPECT_EQ(present(reply.report->answer->devices).cpu.id, "cpu");
}

TEST(Messages, WithRandomEditsTheyAreReadOrRefused) {
  for (const char* kind : {"request", "reply"}) {
    std::array<int, 2> outcomes{};
    for (const auto& entry :
         fs::directory_iterator(fs::path(MANTISSA_TESTS "/fuzz/inputs") / kind)) {
      const std::string bytes = read_file(entry.path());
      for (Index seed = 0; seed < 100; ++seed)
        ++outcomes.at(parses_as(kind, mutated(bytes, seed, "0123456789-./ae\",")) ? 1 : 0);
    }
    EXPECT_GT(std::min(outcomes[0], outcomes[1]), 5) << kind;
  }
}

}  // namespace
}  // namespace mantissa::test
