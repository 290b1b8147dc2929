// Each way in which another machine can fail gets its cause and its remedy, and loses nothing.
#include "core/remote/link.hpp"
#include "core/runs/experiment_file.hpp"
#include "tests/support/process.hpp"
#include "tests/support/ssh_host.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

class RemoteFaults : public ::testing::Test {
 protected:
  JobRequest job_on(const remote::Machine& machine) const {
    JobRequest request{JobKind::Comparison, small_experiment("mlp", {"fp32"}), mirror};
    machine.store(request.experiment.settings);
    return request;
  }

  std::string refusal_by(const remote::Machine& machine) const {
    const std::string refusal = refusal_of([&] { Watcher().perform(job_on(machine)); });
    EXPECT_FALSE(is_there(mirror));
    return refusal;
  }

  SshHost host;
  TempFolder folder;
  fs::path mirror = folder / "mirror";
};

TEST_F(RemoteFaults, ALoginThatFailsNamesItsCauseAndItsRemedy) {
  // No resolver is asked about a name with an empty part.
  EXPECT_THAT(refusal_by({"no..such"}),
              AllOf(HasSubstr("no machine named no..such"), HasSubstr(".ssh/config")));
  EXPECT_THAT(refusal_by({"wrong-key"}),
              AllOf(HasSubstr("refused your key"), HasSubstr("ssh-copy-id wrong-key")));
  EXPECT_THAT(refusal_by({"password"}),
              AllOf(HasSubstr("wants a password"), HasSubstr("ControlMaster")));
  EXPECT_THAT(refusal_by({"stranger"}), HasSubstr("Run \"ssh stranger\" once"));
  EXPECT_THAT(refusal_by({"box", "/absent/mantissa-cli"}),
              AllOf(HasSubstr("cannot be started on box"), HasSubstr("--remote-command")));
  host.set_down(true);
  EXPECT_THAT(fault_in([&] { Watcher().perform(job_on({"box"})); }),
              HasSubstr("refused the connection"));
  const ScopedVariable path("PATH", "/absent");
  EXPECT_THAT(refusal_by({"box"}), HasSubstr("openssh-client"));
}

TEST_F(RemoteFaults, AnotherVersionIsNamed) {
  put_script(host.home() / "newer", R"(echo '{"mantissa":"7.0.0","protocol":9}'; cat)");
  EXPECT_THAT(refusal_by({"box", "~/newer"}),
              AllOf(HasSubstr("7.0.0"), HasSubstr("Install the same version")));
  // As the first release answers.
  put_script(host.home() / "older", "exec mantissa-cli --no-such-command-as-serve");
  EXPECT_THAT(refusal_by({"box", "~/older"}), HasSubstr("is an older version"));
}

TEST_F(RemoteFaults, WhatALoginPrintsIsPassedOver) {
  host.on_login(
      R"(echo '{"motd": 1}'; echo 'Permission denied (publickey)' >&2; printf 'Welcome \377 {')");
  EXPECT_TRUE(Watcher().perform(job_on({"box"})).runs.at(0).has_ended());
}

TEST_F(RemoteFaults, NamesAndPathsAreNeverOptionsOrCommands) {
  for (const char* name : {"-oProxyCommand=touch", "me@-F", "ssh://-x", "box;touch pwned",
                           "$(touch pwned)", "a'b", "a\nb", "`id`"})
    EXPECT_THAT(refusal_by({name}), HasSubstr("is not the name of a machine")) << name;
  EXPECT_EQ(host.logins(), 0);
  for (const char* command :
       {"$(touch pwned)", "x; touch pwned", "'; touch pwned; '", "~/`touch pwned`", "-c", "A=b"})
    EXPECT_THAT(refusal_by({"box", command}), HasSubstr("cannot be started on box")) << command;
  EXPECT_FALSE(is_there(host.home() / "pwned"));
  put_script(host.home() / "-it's $(odd)", "exec mantissa-cli \"$@\"");
  EXPECT_TRUE(Watcher().perform(job_on({"box", "-it's $(odd)"})).runs.at(0).has_ended());
}

TEST_F(RemoteFaults, AnEndlessLineIsRefusedAtTheLimit) {
  put_script(host.home() / "endless", "exec cat /dev/zero");
  EXPECT_THAT(fault_in([&] {
                Watcher().perform(job_on({"box", "~/endless"}));
              }),
              HasSubstr("over 16"));
  const auto server = shell(folder.path(), "XDG_DATA_HOME=$PWD mantissa-cli serve </dev/zero");
  EXPECT_EQ(server.status, 2);
  EXPECT_THAT(server.out, HasSubstr("over the limit of 16"));
}

TEST_F(RemoteFaults, AServerThatOnlyEverSendsHalfALineIsGivenUp) {
  put_script(host.home() / "half",
             "echo '" + remote::encode(remote::Greeting{}) + "'; read -r line; printf '{\"pa'");
  JobRequest request = job_on({"box", "~/half"});
  request.kind = JobKind::Devices;
  EXPECT_THAT(fault_in([&] { Watcher().perform(request); }),
              HasSubstr("connection to box was lost"));
}

TEST_F(RemoteFaults, AStopThatCannotBeDeliveredSaysThatTheJobGoesOn) {
  Watcher watcher;
  watcher.on_event = [&] {
    if (watcher.steps() < 3) return;
    host.set_down(true);
    host.kill_connections();
    if (watcher.stages.ends_with("trying again\n")) watcher.control.stop();
  };
  EXPECT_THAT(fault_in([&] {
                watcher.perform({.kind = JobKind::Comparison,
                                 .experiment = on_box(endless_experiment()),
                                 .folder = mirror,
                                 .is_patient = true});
              }),
              AllOf(HasSubstr("refused the connection"), HasSubstr("is not stopped")));
  EXPECT_EQ(watcher.runs.at(0).summary.status, Status::Stopped);
  EXPECT_TRUE(open_run(mirror / "fp32").damage.empty());
  EXPECT_TRUE(can_attach(mirror));
}

// As after a laptop's sleep, when nothing tells either side that the other has gone.
TEST_F(RemoteFaults, ALinkThatGoesSilentIsReplacedAndTheStopStillArrives) {
  const Experiment experiment = on_box(endless_experiment());
  Watcher watcher;
  watcher.control.pause();
  watcher.on_event = [&] {
    if (watcher.runs.empty() || watcher.control.is_stopped()) return;
    host.kill_connections(SIGSTOP);
    watcher.control.stop();
  };
  EXPECT_EQ(watcher.perform({JobKind::Comparison, experiment, mirror}).runs.at(0).summary.status,
            Status::Stopped);
  EXPECT_EQ(host.logins(), 2);
  EXPECT_FALSE(is_in_training(host.results()));
}

TEST_F(RemoteFaults, ALoginThatFailsWhenConnectingAgainIsNotRepeated) {
  Watcher watcher;
  watcher.on_event = [&] {
    if (watcher.steps() < 3 || host.logins() > 1) return;
    host.on_login("exit 127");
    host.kill_connections();
  };
  EXPECT_THAT(fault_in([&] {
                watcher.perform({.kind = JobKind::Comparison,
                                 .experiment = on_box(endless_experiment()),
                                 .folder = mirror,
                                 .is_patient = true});
              }),
              AllOf(HasSubstr("cannot be started on box"), HasSubstr("is not stopped")));
  EXPECT_EQ(host.logins(), 2);
}

TEST_F(RemoteFaults, AFullDiskOnEitherSideIsNamedAndResumingLosesNothing) {
  Experiment experiment = small_experiment("mlp", {"fp32"});
  experiment.settings.width = 200;
  train(experiment, folder / "local");
  write_experiment(folder / "big.json", on_box(experiment));
  const std::string small_disk = "ulimit -S -f 200; ";
  for (const bool is_full_here : {true, false}) {
    const std::string out = is_full_here ? "full-here" : "full-there";
    host.on_login(is_full_here ? "ulimit -S -f unlimited" : small_disk);
    const auto full = shell(
        folder.path(), (is_full_here ? small_disk : "") + "mantissa-cli run big.json --out " + out);
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.err,
                AllOf(HasSubstr("Cannot write"), HasSubstr("has room"), HasSubstr("resume")));
    EXPECT_EQ(full.err.find("box:") == std::string::npos, is_full_here) << full.err;
    EXPECT_EQ(open_run(folder / out / "fp32").steps.size(), 6U);
    host.on_login("");
    const auto resumed = shell(folder.path(), "mantissa-cli resume " + out);
    EXPECT_EQ(resumed.status, 0) << resumed.err;
    expect_same_bits(folder / out, folder / "local");
  }
}

TEST_F(RemoteFaults, AMirrorWhoseFolderHasGoneThereIsLeftAsItIs) {
  Watcher watcher;
  watcher.on_event = [&] {
    if (watcher.steps() > 3) watcher.control.stop();
  };
  watcher.perform({JobKind::Comparison, on_box(endless_experiment()), mirror});
  fs::remove_all(host.results());
  EXPECT_THAT(refusal_of([&] { Watcher().perform({.kind = JobKind::Resume, .folder = mirror}); }),
              HasSubstr("delete its remote.json"));
  EXPECT_TRUE(is_there(mirror / "fp32" / checkpoint_file));
}

}  // namespace
}  // namespace mantissa::test
