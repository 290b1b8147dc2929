#include "core/models/description.hpp"

#include "core/models/imported_model.hpp"
#include "core/models/layer_reader.hpp"

namespace mantissa {
namespace {

using json::Json;

constexpr int model_format_version = 1;

std::string text_at(const Json& json, const std::string& key, const std::string& default_value) {
  if (!json.contains(key)) return default_value;
  json::require(json.at(key).is_string(), json.at(key), fmt::format("the text of \"{}\"", key));
  return json.at(key).get<std::string>();
}

Index count_at(const Json& json, const std::string& key, Index default_value) {
  if (!json.contains(key)) return default_value;
  const Index count = whole_number(json.at(key), {});
  json::require(count >= 1 && count <= 65536, json.at(key),
                fmt::format("\"{}\", from 1 to 65536,", key));
  return count;
}

/// The first is the default.
template <class Enum>
Enum choice_at(const Json& json, const std::string& key, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), text_at(json, key, names.front()));
  if (found == names.end()) json::require(false, json.at(key), "one of " + join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

/// Formulas between braces are replaced by their values.
std::string filled_in(std::string text, const Variables& variables) {
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) break;
    text.replace(open, close + 1 - open,
                 std::to_string(evaluate(text.substr(open + 1, close - open - 1), variables)));
  }
  return text;
}

/// The model's own words for the first of its demands that is not met, or nothing.
std::string unmet_demand(const Json& json, const Variables& variables) {
  if (!json.contains("requires")) return {};
  json::require(json.at("requires").is_object(), json.at("requires"),
                R"(an object such as {"resolution >= 8": "Use 8 px or more."})");
  for (const auto& demand : json.at("requires").items()) {
    if (evaluate(demand.key(), variables) != 0) continue;
    const std::string words = filled_in(text_at(json.at("requires"), demand.key(), ""), variables);
    return words.empty() ? "The model requires " + demand.key() + "." : words;
  }
  return {};
}

void add_networks(const Json& json, const ModelOptions& options, const Variables& variables,
                  Model& model) {
  const auto scheme =
      choice_at<InitScheme>(json, "init", {"pytorch", "dcgan", "resnet", "efficientnet"});
  const Json blocks = json.value("blocks", Json::object());
  json::require(blocks.is_object(), blocks, "an object of named blocks");
  const auto add = [&](const std::string& name, const Dims& input, const Dims& output) {
    const std::string key = name.empty() ? "layers" : name;
    if (!json.contains(key)) throw InputError(fmt::format("it needs \"{}\"", key));
    NetworkBuilder builder(model, name, input, scheme, options.attention_is_explicit);
    const std::size_t earlier = model.parameters.size();
    read_layers(json.at(key), blocks, name.empty() ? "" : name + ".", variables, builder);
    if (model.parameters.size() == earlier)
      throw InputError(fmt::format("no layer in \"{}\" has weights", key));
    if (builder.finish(options.has_any_output ? builder.dims() : output)) return;
    const bool is_image = name == "generator";
    throw InputError(fmt::format(
        "its last layer, {}, gives {} where {} {}", model.layers.back().name,
        example_text(builder.dims()), is_image ? "the images are" : "the loss takes",
        example_text(output) +
            (model.task == Task::Classification
                 ? R"(, one for each class. End with {"type": "linear", "out": "classes"})"
                 : "")));
  };
  if (model.task == Task::Generation) {
    add("discriminator", options.input, {1, 1});
    add("generator", {1, count_at(json, "latent", 100)}, options.input);
  } else {
    add("", options.input, {1, variables.at("classes")});
  }
}

[[noreturn]] void reject(const std::string& name, const std::exception& error) {
  throw InputError(
      fmt::format("The model {} cannot be built: {}. docs/models.md describes model files.", name,
                  json::fault_of(error)));
}

}  // namespace

ModelEntry describe_model(std::string name, std::string text) {
  ModelEntry entry{std::move(name), std::move(text)};
  Index version = 0;
  try {
    const Json json = json::parse_object(entry.text);
    version = count_at(json, "format_version", model_format_version);
    if (version <= model_format_version && json.contains("archives")) {
      read_imported_entry(json, entry);
    } else if (version <= model_format_version) {
      const bool is_gan = json.contains("generator") || json.contains("discriminator");
      std::vector<std::string> keys{"format_version", "title", "description", "channels", "width",
                                    "depth",          "init",  "let",         "requires", "blocks",
                                    "context",        "patch", "heads"};
      for (const char* key : is_gan ? std::vector{"latent", "generator", "discriminator"}
                                    : std::vector{"takes", "layers"})
        keys.emplace_back(key);
      json::refuse_other_keys(json, keys);
      entry.title = text_at(json, "title", std::filesystem::path(entry.name).stem().string());
      entry.description = text_at(json, "description", "");
      entry.is_gan = is_gan;
      entry.takes = choice_at<Takes>(json, "takes", {"images", "tables", "both", "text"});
      entry.default_width = count_at(json, "width", 0);
      entry.default_depth = count_at(json, "depth", 0);
      entry.channels = count_at(json, "channels", 0);
      entry.default_context = count_at(json, "context", entry.takes == Takes::Text ? 64 : 0);
      entry.default_patch = count_at(json, "patch", 0);
      entry.has_heads = json.contains("heads");
    }
  } catch (const std::exception& error) {
    reject(entry.name, error);
  }
  json::refuse_newer(entry.name, static_cast<int>(version), model_format_version);
  return entry;
}

Model build_model(const ModelEntry& entry, const ModelOptions& options) {
  const Task supervised = options.classes > 0 ? Task::Classification : Task::Regression;
  Model model{entry.is_gan ? Task::Generation : supervised, options.input_type,
              entry.takes == Takes::Text};
  if (options.classes == 0) {
    model.loss = LossKind::SquaredError;
    model.target_type = DType::F64;
  }
  if (entry.is_imported()) {
    import_networks(entry, options.attention_is_explicit, model);
    return model;
  }
  Variables variables{{"resolution", options.input.size() == 4 ? options.input[2] : 1},
                      {"channels", options.input[1]},
                      {"classes", std::max<Index>(1, options.classes)}};
  if (model.takes_tokens) variables["context"] = options.input[1];
  if (entry.default_patch > 0)
    variables["patch"] = options.patch > 0 ? options.patch : entry.default_patch;
  if (entry.default_width > 0) variables["width"] = options.width;
  if (entry.default_depth > 0) variables["depth"] = options.depth;
  std::string objection;
  try {
    const Json json = json::parse_object(entry.text);
    if (entry.has_heads)
      variables["heads"] =
          options.heads > 0 ? options.heads : whole_number(json.at("heads"), variables);
    define_variables(json, variables);
    objection = unmet_demand(json, variables);
    if (objection.empty()) add_networks(json, options, variables, model);
  } catch (const std::exception& error) {
    reject(entry.name, error);
  }
  if (!objection.empty()) throw InputError(objection);
  return model;
}

}  // namespace mantissa
