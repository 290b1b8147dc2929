// Turns a model file's lists of layers into a network: names, blocks, repeats and formulas.
#pragma once

#include "core/base/formula.hpp"
#include "core/base/json.hpp"
#include "core/models/network_builder.hpp"

namespace mantissa {

/// A number, `true`, `false` or a formula. Throws `InputError`, as all here do.
Index whole_number(const json::Json& value, const Variables& variables);

/// Adds those that `item` defines under "let".
void define_variables(const json::Json& item, Variables& variables);

/// `prefix` begins each layer's name. A fault names the layer and the shape of its input.
void read_layers(const json::Json& layers, const json::Json& blocks, const std::string& prefix,
                 const Variables& variables, NetworkBuilder& builder);

}  // namespace mantissa
