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

ProbesFile read_probes(const std::filesystem::path& path, bool may_be_cut) {
  return is_there(path) ? parse_probes(read_file(path, max_history_bytes), may_be_cut)
                        : ProbesFile{};
}

ProbesFile parse_probes(std::string_view text, bool may_be_cut) {
  ProbesFile file;
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const Json json = Json::parse(lines[line], nullptr, false);
    const bool is_cut = may_be_cut && json.is_discarded() && line + 1 == lines.size();
    if (is_cut || trimmed(lines[line]).empty()) continue;
    try {
      if (json.is_discarded()) throw InputError("it is not JSON");
      Probe probe;
      read_into(json, probe, Author::Mantissa);
      const Probe& first = file.probes.empty() ? probe : file.probes.front();
      if (probe.layers.empty() || probe.layers.size() != first.layers.size())
        throw InputError("it has other layers");
      file.probes.push_back(std::move(probe));
    } catch (const std::exception& error) {
      if (file.fault.empty()) file.fault = fmt::format("line {}: {}", line + 1, fault_of(error));
    }
  }
  return file;
}

}  // namespace mantissa
