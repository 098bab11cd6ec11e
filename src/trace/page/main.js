document.body.append(JSON.parse(document.getElementById("figures").textContent).runs[0].name);
