// The user's files on their way to another machine, and their names on the way back.
#include "core/base/digest.hpp"
#include "core/remote/server.hpp"
#include "core/remote/uploader.hpp"
#include "core/runs/resolve.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/image_writer.hpp"
#include "tests/support/ssh_host.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

class RemoteInputs : public ::testing::Test {
 protected:
  /// Returns the stages of its progress.
  std::string train_on_both(const Experiment& experiment, const std::string& name) const {
    train(experiment, folder / ("local-" + name));
    Watcher watcher;
    watcher.perform({JobKind::Comparison, on_box(experiment), folder / name});
    expect_same_bits(folder / name, folder / ("local-" + name));
    return watcher.stages;
  }

  SshHost host;
  TempFolder folder;
};

TEST_F(RemoteInputs, AModelAndItsDataAreSentOnceAndTheMirrorNamesTheUsersFiles) {
  Experiment experiment = archive_experiment("classifier", {"fp32", "bf16"});
  EXPECT_THAT(
      train_on_both(experiment, "first"),
      AllOf(HasSubstr("sending classifier.pt2, "), HasSubstr("sending classifier.safetensors")));
  Settings expected = open_run(folder / "local-first/bf16").settings;
  expected.remote = "box";
  EXPECT_TRUE(open_run(folder / "first/bf16").settings == expected);
  EXPECT_TRUE(fs::equivalent(folder / "first/fp32/model.pt2", folder / "first/bf16/model.pt2"));

  // Under another name, the same bytes are not sent again.
  fs::copy(experiment.settings.data, folder / "same.safetensors");
  experiment = experiment_of(open_runs(folder / "first"));
  experiment.settings.data = folder / "same.safetensors";
  experiment.settings.weights = folder / "first/fp32" / weights_file;
  EXPECT_THAT(train_on_both(experiment, "second"),
              AllOf(HasSubstr("sending weights"), Not(HasSubstr("sending same")),
                    Not(HasSubstr("sending classifier"))));
}

TEST_F(RemoteInputs, AFolderArrivesWithItsLabelsLinksAndOddNames) {
  const fs::path images = folder / "it's $(touch pwned) `x` caf\xE9";
  std::string labels = "file,label\n";
  for (Index image = 0; image < 30; ++image) {
    const std::string name = "-" + std::to_string(image) + ".png";
    put_file((image == 0 ? folder.path() : images) / name, png_bytes(picture(9, 9, image)));
    labels += name + (image % 2 == 0 ? ",even\n" : ",odd\n");
  }
  fs::create_symlink(folder / "-0.png", images / "-0.png");
  fs::create_directory_symlink(images, images / "loop");
  put_file(images / "labels.csv", labels);
  put_file(images / "empty.png", "");
  Experiment experiment = small_experiment("cnn", {"fp32"});
  experiment.settings.data = images;
  experiment.settings.labels = images / "labels.csv";
  train_on_both(experiment, "-out $(touch pwned)");
  const RunRecord run = open_run(folder / "-out $(touch pwned)/fp32");
  EXPECT_EQ(run.settings.data, images);
  EXPECT_EQ(run.settings.labels, images / "labels.csv");
  EXPECT_EQ(run.summary.skipped_images, 1);
  EXPECT_FALSE(is_there(host.home() / "pwned"));
}

TEST_F(RemoteInputs, APathThereIsNotSentAndStaysAPathThere) {
  write_idx_folder(host.home() / "digits", 20, {16, 16});
  Experiment experiment = on_box(small_experiment("cnn", {"fp32"}));
  for (const std::string& name : {std::string("digits"), std::string("box:~/digits"),
                                  "box:" + (host.home() / "digits").string()}) {
    experiment.settings.data = name;
    const JobResult result =
        Watcher().perform({JobKind::Comparison, experiment, folder / "mirror"});
    EXPECT_EQ(result.runs.at(0).settings.data, "box:" + (host.home() / "digits").string());
  }
  experiment.recipes = {find_recipe("bf16")};
  EXPECT_THAT(present(Watcher().perform({JobKind::Code, experiment}).answer.printed).output,
              HasSubstr((host.home() / "digits").string()));
  EXPECT_FALSE(is_there(host.store() / "files"));
}

TEST_F(RemoteInputs, ARefusalNamesTheUsersFileAndLeavesNothingOnEitherSide) {
  put_file(folder / "table.csv", "a,b\n1\n");
  Experiment experiment = on_box(small_experiment("mlp", {"fp32"}));
  experiment.settings.data = folder / "table.csv";
  EXPECT_THAT(refusal_of([&] {
                Watcher().perform({JobKind::Comparison, experiment, folder / "a/b"});
              }),
              AllOf(HasSubstr("On box: "), HasSubstr(experiment.settings.data)));
  EXPECT_FALSE(is_there(folder / "a"));
  EXPECT_EQ(host.results(), "");
}

TEST_F(RemoteInputs, ASweepRefusesChangedDataAndResumingSendsLostFilesAgain) {
  Experiment experiment = on_box(small_experiment("cnn", {"fp32", "bf16"}));
  experiment.settings.data = folder / "digits";
  write_idx_folder(experiment.settings.data, 20, {16, 16});
  JobRequest request{.kind = JobKind::Sweep,
                     .experiment = experiment,
                     .folder = folder / "sweep",
                     .shard = {1, 2}};
  Watcher().perform(request);
  write_idx_folder(experiment.settings.data, 21, {16, 16});
  request.shard.number = 2;
  EXPECT_THAT(refusal_of([&] { Watcher().perform(request); }),
              HasSubstr(experiment.settings.data + " has changed"));
  write_idx_folder(experiment.settings.data, 20, {16, 16});
  fs::remove_all(host.store() / "files");
  EXPECT_TRUE(Watcher().perform({.kind = JobKind::Resume, .folder = request.folder}).is_done);
  EXPECT_EQ(run_folders_in(request.folder).size(), 2U);
}

TEST(Upload, GoesOnWhereABrokenLinkLeftItAndRefusesAFileThatChanged) {
  const TempFolder folder;
  remote::Server server(folder / "server");
  std::string bytes;
  for (int number = 0; number < 100'000; ++number) bytes += std::to_string(number);
  put_file(folder / "file", bytes);
  Index sent = 0;
  int puts_left = 2;
  bool spoils = false;
  const remote::Ask ask = [&](remote::Request request) {
    if (request.put && puts_left-- == 0) throw remote::LinkLost("lost");
    if (request.put) sent += std::ssize(request.put->front().data);
    if (request.put && spoils) request.put->front().data.front() ^= 1;
    remote::Reply reply = server.answer(remote::encode(request));
    if (reply.failure) reply.failure->raise();
    return reply;
  };
  EXPECT_EQ(fault_in([&] { remote::upload(folder / "file", "file", ask, {}); }), "lost");
  EXPECT_GT(sent, 0);
  EXPECT_TRUE(read_file(remote::upload(folder / "file", "file", ask, {})) == bytes);
  EXPECT_EQ(sent, std::ssize(bytes));

  put_file(folder / "file", "other");
  spoils = true;
  EXPECT_THAT(refusal_of([&] { remote::upload(folder / "file", "file", ask, {}); }),
              HasSubstr("changed while"));
  spoils = false;
  EXPECT_EQ(read_file(remote::upload(folder / "file", "file", ask, {})), "other");
}

TEST(Digest, GivesTheStandardsValues) {
  EXPECT_EQ(sha256_of("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
  for (std::string bytes; bytes.size() < 5; bytes += '\0')
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  for (const char* bad : {"A", "A?A=", "    "}) EXPECT_THROW(from_base64(bad), InputError) << bad;
}

}  // namespace
}  // namespace mantissa::test
