#include "core/base/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <optional>
#include <thread>
#include <vector>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

/// What follows `key` on the first line that starts with it.
std::string value_after(const fs::path& file, std::string_view key) {
  std::ifstream input(file);
  for (std::string line; std::getline(input, line);) {
    if (line.starts_with(key)) return std::string(trimmed(line.substr(key.size())));
  }
  return {};
}

/// Empty for a missing file, and for "max".
std::optional<Index> number_in(const fs::path& file, std::string_view key = "",
                               std::size_t word = 0) {
  const std::string line = value_after(file, key);
  const auto words = split(line, ' ');
  return word < words.size() ? parse_integer(words[word]) : std::nullopt;
}

/// The process's control groups and their ancestors, under cgroup v1 and v2: any may set a limit.
std::vector<fs::path> control_groups(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> groups;
  std::ifstream input(root / "proc/self/cgroup");
  for (std::string line; std::getline(input, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    fs::path group = root / "sys/fs/cgroup";
    if (!fields[1].empty()) {
      const auto names = split(fields[1], ',');
      if (std::find(names.begin(), names.end(), controller) == names.end()) continue;
      group /= controller;
    }
    groups.push_back(group);
    for (const fs::path& part : fs::path(fields[2]).relative_path()) {
      groups.push_back(group /= part);
    }
  }
  return groups;
}

std::optional<Index> free_in_group(const fs::path& group) {
  // Above memory.high nothing fails, but the kernel slows the process almost to a stop.
  auto limit = number_in(group / "memory.max");
  if (const auto high = number_in(group / "memory.high"))
    limit = std::min(*high, limit.value_or(*high));
  const bool unified = limit.has_value();
  if (!unified) limit = number_in(group / "memory.limit_in_bytes");
  if (!limit) return std::nullopt;
  const Index used =
      number_in(group / (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
  // The kernel drops cached files before it lets an allocation fail.
  const std::string prefix = unified ? "" : "total_";
  const Index cached = number_in(group / "memory.stat", prefix + "inactive_file ").value_or(0) +
                       number_in(group / "memory.stat", prefix + "active_file ").value_or(0);
  return *limit - std::max<Index>(0, used - cached);
}

std::optional<Index> cores_in_group(const fs::path& group) {
  auto quota = number_in(group / "cpu.max");
  auto period = number_in(group / "cpu.max", "", 1);
  if (!quota) {
    quota = number_in(group / "cpu.cfs_quota_us");
    period = number_in(group / "cpu.cfs_period_us");
  }
  if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
  return ceil_div(*quota, *period);
}

std::filesystem::path own_folder(const char* variable, const char* in_home) {
  const std::filesystem::path chosen = environment(variable);
  if (chosen.is_absolute()) return chosen / "mantissa";
  const std::filesystem::path home = environment("HOME");
  return home.is_absolute() ? home / in_home / "mantissa" : std::filesystem::path();
}

}  // namespace

Index free_host_memory(const fs::path& root) {
  const auto available_kib = number_in(root / "proc/meminfo", "MemAvailable:");
  Index bytes =
      available_kib ? *available_kib * 1024 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : control_groups(root, "memory")) {
    bytes = std::min(bytes, free_in_group(group).value_or(bytes));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const Index mapped = number_in(root / "proc/self/status", "VmSize:").value_or(0) * 1024;
    bytes = std::min(bytes, static_cast<Index>(limit.rlim_cur) - mapped);
  }
  return std::max<Index>(bytes, 0);
}

int usable_cores(const fs::path& root) {
  Index cores = std::max(1U, std::thread::hardware_concurrency());
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = CPU_COUNT(&allowed);
  }
  for (const fs::path& group : control_groups(root, "cpu")) {
    cores = std::min(cores, cores_in_group(group).value_or(cores));
  }
  return static_cast<int>(cores);
}

std::string processor_name() {
  const std::string name = value_after("/proc/cpuinfo", "model name\t:");
  return name.empty() ? "CPU" : name;
}

bool processor_has(std::string_view flag) {
  static const std::string flags =  // By their names on x86 and on Arm.
      value_after("/proc/cpuinfo", "flags\t\t:") + value_after("/proc/cpuinfo", "Features\t:");
  const std::vector<std::string_view> all = split(flags, ' ');
  return std::find(all.begin(), all.end(), flag) != all.end();
}

std::string host_name() {
  return value_after("/proc/sys/kernel/hostname", "");
}

std::string environment(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable once threads have started
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path cache_folder() {
  return own_folder("XDG_CACHE_HOME", ".cache");
}

std::filesystem::path data_folder() {
  return own_folder("XDG_DATA_HOME", ".local/share");
}

std::filesystem::path config_folder() {
  return own_folder("XDG_CONFIG_HOME", ".config");
}

}  // namespace mantissa
