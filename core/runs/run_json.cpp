#include "core/runs/run_json.hpp"

#include "core/runs/json_fields.hpp"
#include "core/runs/summary_fields.hpp"

namespace mantissa {

using namespace json;

std::string run_to_json(const RunRecord& run) {
  Json json{{"format_version", run_format_version}, {"mantissa_version", MANTISSA_VERSION}};
  json.update(written(run));
  json["summary"] = summary_of(run);
  return text_of(json);
}

RunRecord read_run_json(const std::filesystem::path& path) {
  RunRecord run;
  read_versioned(path, run_format_version, run);
  return run;
}

std::string probe_line(const Probe& probe) {
  return text_of(written(probe), -1);
}

std::vector<Probe> read_probes(const std::filesystem::path& path) {
  std::vector<Probe> probes;
  if (!is_there(path)) return probes;
  const std::string text = read_file(path, max_history_bytes);
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const Json json = Json::parse(lines[line], nullptr, false);
    // A killed run may leave its last line cut short.
    if (trimmed(lines[line]).empty() || (json.is_discarded() && line + 1 == lines.size())) continue;
    try {
      if (json.is_discarded()) throw InputError("it is not JSON");
      read_into(json, probes.emplace_back(), Author::Mantissa);
      if (probes.back().layers.size() != probes.front().layers.size() ||
          probes.back().layers.empty()) {
        throw InputError("it has other layers");
      }
    } catch (const std::exception& error) {
      throw InputError(
          fmt::format("{}, line {}: {}. Restore the file as Mantissa wrote it, or delete it.",
                      path.string(), line + 1, fault_of(error)));
    }
  }
  return probes;
}

}  // namespace mantissa
