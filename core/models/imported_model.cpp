#include "core/models/imported_model.hpp"

#include <deque>
#include <mutex>
#include <ranges>

#include "core/base/json.hpp"
#include "core/models/pt2/archive_copies.hpp"
#include "core/models/pt2/importer.hpp"

namespace mantissa {
namespace {

/// The window builds a model again at each edit, so the last few programs are kept.
std::shared_ptr<const pt2::ExportedProgram> program_of(const std::string& fingerprint,
                                                       const pt2::ArchiveSource& source) {
  constexpr std::size_t max_kept = 4;
  static std::mutex mutex;
  static std::deque<std::pair<std::string, std::shared_ptr<const pt2::ExportedProgram>>> kept;
  const std::scoped_lock lock(mutex);
  for (const auto& [known, program] : kept) {
    if (known == fingerprint) return program;
  }
  if (kept.size() == max_kept) kept.pop_front();
  return kept
      .emplace_back(fingerprint,
                    std::make_shared<const pt2::ExportedProgram>(pt2::read_program(source())))
      .second;
}

Takes takes_of(const pt2::TensorInfo& input) {
  if (!is_floating(pt2::kind_of(input.type))) return Takes::Text;
  if (input.dims.size() == 4 && input.dims[2] == input.dims[3]) return Takes::Images;
  return input.dims.size() == 2 ? Takes::Tables : Takes::Tensors;
}

void check_gan(const ModelEntry& entry, const Model& model) {
  const Network& discriminator = model.networks.front();
  const Network& generator = model.networks.back();
  if (entry.takes == Takes::Images && generator.output() == discriminator.input() &&
      numel(discriminator.output()) == discriminator.output().front())
    return;
  throw InputError(fmt::format(
      "{} and {} are no GAN: the first makes {}, and the second takes {} and returns {}. Export a "
      "generator of square images, and a discriminator that takes them at the same batch and "
      "returns one logit for each.",
      entry.archives.front().path, entry.archives.back().path, to_text(generator.output()),
      to_text(discriminator.input()), to_text(discriminator.output())));
}

}  // namespace

ModelEntry describe_archives(const std::string& file, const std::string& discriminator) {
  json::Json json{{"format_version", 1}, {"archives", json::Json::array()}};
  for (const std::string& path : {file, discriminator}) {
    if (path.empty()) continue;
    pt2::refuse_other_model_files(path);
    const pt2::Archive archive(path);
    const auto program = program_of(archive.fingerprint(), [&] { return pt2::Archive(archive); });
    // The last one reads the data.
    json["archives"].push_back({{"path", std::filesystem::canonical(path).string()},
                                {"fingerprint", archive.fingerprint()}});
    json["input"] = with_batch(program->input_info().dims, 1);
    json["takes"] = static_cast<int>(takes_of(program->input_info()));
    json["fixed_batch"] = std::max(json.value("fixed_batch", Index{0}),
                                   program->has_dynamic_batch ? 0 : program->batch);
  }
  if (!discriminator.empty() && json["takes"] == static_cast<int>(Takes::Images) &&
      json["input"][2] == 1)
    throw InputError(fmt::format("{} takes noise, so it is the generator. Swap it with {}.",
                                 discriminator, file));
  return describe_model(std::filesystem::canonical(file).string(), json::text_of(json));
}

void read_imported_entry(const json::Json& json, ModelEntry& entry) {
  for (const json::Json& archive : json.at("archives"))
    entry.archives.push_back({archive.at("path"), archive.at("fingerprint")});
  entry.input = json.at("input").get<Dims>();
  const int takes = json.at("takes");
  const bool is_whole = !entry.archives.empty() && entry.archives.size() <= 2 &&
                        !entry.input.empty() && takes >= 0 &&
                        takes <= static_cast<int>(Takes::Tensors) &&
                        (static_cast<Takes>(takes) != Takes::Images || entry.input.size() == 4);
  json::require(is_whole, json, "the description of an imported model");
  entry.archives.front().path = entry.name;
  entry.title = std::filesystem::path(entry.name).filename().string();
  entry.description =
      fmt::format("Exported from PyTorch, for inputs of {}.", example_text(entry.input));
  entry.is_gan = entry.archives.size() == 2;
  entry.takes = static_cast<Takes>(takes);
  entry.channels = entry.takes == Takes::Images ? entry.input[1] : 0;
  entry.fixed_batch = json.at("fixed_batch");
}

void verify_archives(const ModelEntry& entry) {
  for (const auto& [path, fingerprint] : entry.archives)
    pt2::find_archive(fingerprint, path).verify();
}

void import_networks(const ModelEntry& entry, bool attention_is_explicit, Model& model) {
  model.is_imported = true;
  if (entry.fixed_batch > 0) model.fixed_batch = entry.fixed_batch;
  // A GAN's objective has its discriminator first.
  for (const ArchiveName& archive : std::views::reverse(entry.archives)) {
    const pt2::ArchiveSource source = [archive] {
      return pt2::find_archive(archive.fingerprint, archive.path);
    };
    const std::string name(model.objective().traits.groups.at(model.networks.size()));
    pt2::import_network(*program_of(archive.fingerprint, source), source,
                        {name, attention_is_explicit, name == "discriminator"}, model);
  }
  if (entry.is_gan) check_gan(entry, model);
}

}  // namespace mantissa
