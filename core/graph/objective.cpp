#include "core/graph/objective.hpp"

#include "core/graph/step_builder.hpp"

namespace mantissa {
namespace {

class Supervised final : public Objective {
 public:
  Supervised(op::LossKind loss, DType target_type, Metric metric)
      : Objective({{""}, metric}), loss_(loss), target_type_(target_type) {}

  void training_step(StepBuilder& step) const override {
    const ValueId targets = step.targets(target_type_);
    step.backward(0, loss_, step.call(0, step.data()), targets);
    step.optimizer_step(0);
  }

  void predict(StepBuilder& step) const override { step.output(step.call(0, step.data())); }

 private:
  op::LossKind loss_;
  DType target_type_;
};

class Adversarial final : public Objective {
 public:
  Adversarial()
      : Objective({.groups = {"discriminator", "generator"},
                   .metric = {"Fréchet score", "Fréchet score", "Fréchet"},
                   .generates_images = true,
                   .adam_learning_rate = 2e-4,
                   .adam_beta1 = 0.5}) {}

  // The real batch goes forward and back before the generator starts, so that the two never hold
  // activations at once.
  void training_step(StepBuilder& step) const override {
    step.backward(discriminator, op::LossKind::Real, step.call(discriminator, step.data()));
    const ValueId fake = step.call(generator, step.noise(generator));
    step.backward(discriminator, op::LossKind::Fake, step.call(discriminator, fake));
    update_both(step, fake);
  }

  // Most code has one loss for the real and the fake batch together.
  void pytorch_step(StepBuilder& step) const override {
    const ValueId real = step.data();
    const ValueId fake = step.call(generator, step.noise(generator));
    const ValueId real_logits = step.call(discriminator, real);
    step.backward(discriminator, op::LossKind::Fake, step.call(discriminator, fake));
    step.backward(discriminator, op::LossKind::Real, real_logits);
    update_both(step, fake);
  }

  void predict(StepBuilder& step) const override {
    step.output(step.call(generator, step.noise(generator)));
  }

 private:
  static constexpr std::size_t discriminator = 0;
  static constexpr std::size_t generator = 1;

  static void update_both(StepBuilder& step, ValueId fake) {
    step.optimizer_step(discriminator);
    step.backward(generator, op::LossKind::Real, step.call(discriminator, fake));
    step.optimizer_step(generator);
  }
};

}  // namespace

const Objective& objective_of(Task task) {
  static const Supervised classification(op::LossKind::CrossEntropy, DType::I32,
                                         {"Accuracy (%)", "accuracy", "", true});
  static const Supervised regression(op::LossKind::SquaredError, DType::F64,
                                     {"Mean squared error", "squared error", "MSE"});
  static const Adversarial adversarial;
  switch (task) {
    case Task::Classification: break;
    case Task::Regression: return regression;
    case Task::Generation: return adversarial;
  }
  return classification;
}

}  // namespace mantissa
