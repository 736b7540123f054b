// Prints one program's answer for ask_stan.py: its log density and slope at each point, or that it rejects the point.

#include <stan/io/json/json_data.hpp>

#include <fstream>

template <typename Model>
void answer(const char* data_path) {
  for (int point = 0; point < 3; ++point) {
    try {
      std::ifstream file(data_path);
      stan::json::json_data data(file);
      Model model(data);
      stan::math::var step = 0;
      Eigen::Matrix<stan::math::var, -1, 1> x(model.num_params_r());
      for (int i = 0; i < x.size(); ++i) {
        x[i] = 1.5 * std::sin(9 * (point + 1) * (i + 1) + 2 * i * i) + step / std::sqrt(i + 1);
      }
      Eigen::VectorXi no_ints;
      stan::math::var density = model.template log_prob_impl<true, true>(x, no_ints);
      if (!std::isfinite(density.val())) throw std::domain_error("no density");
      density.grad();
      std::printf("%.12g %.12g", density.val(), step.adj());
    } catch (const std::exception&) {
      std::printf("reject");
    }
    stan::math::recover_memory();
    std::printf(point < 2 ? ", " : "\n");
  }
}
